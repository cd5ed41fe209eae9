name: ours
goal: goal
nodes:
  goal:
    or: [a]
  a: {prior: 0.1}
