"""What runs inside the user's process, between ttnn and the card's library."""
