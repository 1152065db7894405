"""Whether the model can have made the data. No check uses a method's samples."""
