"""Libraries' types that cross by value. Each module here has one library's encoding, comparison and display."""
