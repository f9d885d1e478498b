"""How the time of each regular expression, and of each function of one text, grows with its input."""
