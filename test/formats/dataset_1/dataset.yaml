format: 1
classes:
- chair
- floor
up: z
floor: 0.0
