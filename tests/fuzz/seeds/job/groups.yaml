scene: hall.glb
environment:
  - {group: noon, physical: {latitude: 52.5, longitude: 13.4, date: 2027-06-21, hour: "12:30", utc_offset: 2, haze: 0.2}}
  - {group: dusk, physical: {direction: [1, 0.05, 0], mixed: true}, rotation: 30}
lights: [{node: "Lamp*", group: lamps}]
materials: [{match: Screen, group: tv}]
scenarios:
  day: {dusk: 0, lamps: 0}
  evening: {noon: 0, lamps: [1, 0.8, 0.6]}
  all:
