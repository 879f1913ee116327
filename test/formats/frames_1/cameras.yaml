format: 1
frames:
  frame_01:
    cx: 31.5
    cy: 23.5
    floor: -1.3
    fx: 45.701
    fy: 45.701
    up: [0.0, -0.93937, -0.3429]
