"""What a class is: its row in the class table, and how zones, truth and legends find that row."""
