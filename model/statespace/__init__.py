"""State-space equations for any switch state, from the forms that every method starts with."""
