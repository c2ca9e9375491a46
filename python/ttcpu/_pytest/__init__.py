"""The pytest plug-in. Every test session on the machine loads it, so it does nothing until a test needs a card."""
