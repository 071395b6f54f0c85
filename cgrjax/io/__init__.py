"""Reading and writing that two jobs or more use."""
