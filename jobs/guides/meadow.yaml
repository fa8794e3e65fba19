scene: ../../build/meadow.glb
lightmap_size: 1024
samples: 64
environment: {physical: {direction: [-1, -0.7, 0.5]}}
objects:
  - {material: Leaves, lightmap: false}
  - {match: Grass, lightmap: false}
  - {match: Cottage, texel_scale: 4}
views:
  - {position: [9, 2, 6], target: [0, 1.8, -1], fov: 50}
