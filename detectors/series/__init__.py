"""What is normal for each key over time: level, spread, trend, rhythm and the rarity of categories."""
