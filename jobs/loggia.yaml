# The demo: a loggia in the late afternoon. `make demo` writes the scene, bakes this job and draws build/demo.png.
scene: ../build/loggia.glb
texels_per_unit: 16
samples: 64
bounces: 6

environment:
  color: [0.3, 0.52, 1.0]
  intensity: 5500
lights:
  - {type: sun, intensity: 50000, color: [1.0, 0.86, 0.68], direction: [-0.86, -0.4, -0.2], angle: 0.8}
  - {node: flame, radius: 0.07}

objects:
  - {match: "loggia *", texel_scale: 2.5}  # where the lattice and the window cast their patterns
  - {match: "*column", texel_scale: 1.5}
  - {match: "garden *", texel_scale: 0.6}
  - {match: "unseen *", lightmap: false}

views:
  - {position: [-1.5, 1.5, 0.85], target: [-0.8, 1.85, -7], fov: 60}
