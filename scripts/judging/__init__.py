"""Has the real providers judge the rows of the built-in recipes."""
