"""Teams: who hands in together, how students form them, and how staff import them."""
