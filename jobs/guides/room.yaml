scene: ../../build/room.glb
texels_per_unit: 24
samples: 256
environment: {physical: {direction: [-1, -0.65, -0.2]}}
materials:
  - {match: Glass, transmission: 1}
objects:
  - {match: Ground, lightmap: false}
  - {match: Bulb, cast: false}
lights:
  - {node: Lamp, radius: 0.07, temperature: 4000}
views:
  - {position: [-2.2, 1.5, 1.8], target: [0.7, 1.15, -1.2], fov: 55}
