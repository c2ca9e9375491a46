"""What the user chose, checked before anything starts."""
