"""The JSON Schema of scenarios, and its reference page. `python -m` of this package rewrites both."""
