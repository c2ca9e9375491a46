"""`ttcpu demo`: distilgpt2, or another model of the zoo, in TT-NN."""
