scene: ../../build/loggia.glb
texels_per_unit: 16
samples: 128
environment:
  - {group: morning, physical: {latitude: 37.2, longitude: -3.6, date: 2027-06-21, hour: "10:00", utc_offset: 2}}
  - {group: dusk, physical: {latitude: 37.2, longitude: -3.6, date: 2027-06-21, hour: "22:05", utc_offset: 2}}
  - {group: moon, color: [0.25, 0.4, 1], intensity: 0.05}
lights:
  - {group: moon, type: sun, intensity: 0.8, color: [0.55, 0.7, 1], direction: [-0.6, -0.7, 0.35]}
  - {group: lantern, node: flame, intensity: 40, radius: 0.07}
materials:
  - {group: lantern, match: lantern, emission: [60, 27, 6]}
  - {group: morning, match: stained glass}
scenarios:
  morning: {dusk: 0, moon: 0, lantern: 0}
  dusk: {morning: 0, moon: 0}
  night: {morning: 0, dusk: 0, lantern: 0.3}
views:
  - {position: [-1.5, 1.5, 0.85], target: [0.2, 1.85, -7], fov: 60}
