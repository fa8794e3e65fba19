# The demo: a loggia in the late afternoon, and by night. `make demo` writes the scene, bakes this job, and draws
# build/demo.png and build/demo-night.png.
scene: ../build/loggia.glb
texels_per_unit: 16
samples: 64
bounces: 6

environment:
  - {group: daylight, color: [0.3, 0.52, 1.0], intensity: 5500}
  - {group: moonlight, color: [0.25, 0.4, 1.0], intensity: 0.05}
lights:
  - {group: daylight, type: sun, intensity: 50000, color: [1.0, 0.86, 0.68], direction: [-0.86, -0.4, -0.2], angle: 0.8}
  - {group: moonlight, type: sun, intensity: 0.8, color: [0.55, 0.7, 1.0], direction: [-0.6, -0.7, 0.35]}
  - {group: lanterns, node: flame, radius: 0.07}
materials:
  - {group: lanterns, match: lantern}
  - {group: daylight, match: stained glass}

scenarios:
  day: {moonlight: 0}
  night: {daylight: 0, lanterns: 0.002}

objects:
  - {match: "loggia *", texel_scale: 2.5}  # where the lattice and the window cast their patterns
  - {match: "*column", texel_scale: 1.5}
  - {match: "garden *", texel_scale: 0.6}
  - {match: "unseen *", lightmap: false}

views:
  - {position: [-1.5, 1.5, 0.85], target: [-0.8, 1.85, -7], fov: 60}
