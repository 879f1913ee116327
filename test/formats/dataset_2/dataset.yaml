format: 2
classes:
- chair
- floor
traits:
  chair: {moves: true}
up: z
floor: 0.0
