"""Other people's frameworks on the card."""
