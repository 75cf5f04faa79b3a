"""Results that the papers do not state and that sharpmin relies on."""
