# The demo: a loggia in the late afternoon. `make demo` writes the scene, bakes this job and draws build/demo.png.
scene: ../build/loggia.glb
texels_per_unit: 16
samples: 128
bounces: 6

environment:
  color: [0.42, 0.62, 1.0]
  intensity: 5000
lights:
  - {type: sun, intensity: 70000, color: [1.0, 0.86, 0.68], direction: [-0.66, -0.56, 0.5], angle: 0.8}

objects:
  - {match: "loggia *", texel_scale: 2}  # where the lattice and the window cast their patterns
  - {match: "garden *", texel_scale: 0.6}
  - {match: "unseen *", lightmap: false}

views:
  - {position: [-2.05, 1.5, 2.0], target: [0.5, 1.75, -7], fov: 54}
