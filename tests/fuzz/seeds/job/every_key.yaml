scene: "rooms/hall.glb"
texels_per_unit: 12.5
max_pages: 2
lightmap_size: 512
padding: 4
uvs: keep
samples: 64
target_error: 2e-2
bounces: 3
russian_roulette: no
seed: 7
denoise: off
shadows: semi-soft
shadow_samples: 2
occluder_cache: auto
layers: [directional, shadowmask]
occlusion_distance: 0.5
override_albedo: ~
emission_scale: 683
environment: {color: 1, image: 'sky\noon.exr', intensity: 2, rotation: -90}
lights:
  - {type: sun, direction: [0, -1, 0], intensity: 100, angle: 2, mixed: true}
  - &lamp {type: spot, position: [0, 2, 0], direction: [0, -1, 0], intensity: 5, outer_angle: 30, cookie: a.png}
  - {<<: *lamp, ies: b.ies, up: [1, 0, 0], range: 4, radius: 0.1, inner_angle: 10}
  - {node: "Window*", type: rect, size: [1, 2], intensity: 9, color: [1, 0.9, 0.8]}
  - {node: Key, shadow: false, receivers: {only: [Statue, "Wall*"], except: Plinth}, blockers: {only: []}}
objects:
  - {match: Globe, shadow: false, receivers: {except: Floor}, blockers: {except: [Shade]}}
  - {match: "Tree*", bake: true, lightmap: false, cast: false, lod_of: Oak, priority: -1, texel_scale: 2, uvs: generate}
materials:
  - {match: Glass, albedo: 0.9, emission: [0, 0, 1], alpha_mode: BLEND, alpha: 0.5, transmission: 1, vertex_colors: false}
views:
  - {position: [0, 1, 5], target: [0, 1, 0], fov: 50, aspect: 4/3}
probes:
  positions:
    - [0, 1, 0]
