"""Selection on several traits at once."""
