"""Settings: their base class, and loading them from files and options."""
