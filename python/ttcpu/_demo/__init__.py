"""`ttcpu demo`: distilgpt2 on the virtual card."""
