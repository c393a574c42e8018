"""Plans many small configurations with a real provider and no cloud, and compares the plans of two releases."""
