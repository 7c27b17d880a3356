"""Putting files back: planning a rewind or undo, saving the present, and replacing each file."""
