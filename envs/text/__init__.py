"""Games for people to read: narration, scenes, pictures and records."""
