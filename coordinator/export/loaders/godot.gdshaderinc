// A glTF material whose diffuse light comes from the probe volume, for each pixel. lightmaps.gd includes this after a
// render mode and its defines. The material's uniforms have the names of BaseMaterial3D's properties.

uniform vec4 albedo_color : source_color;
uniform sampler2D albedo_texture : source_color, hint_default_white, SAMPLING;
uniform bool vertex_color_use_as_albedo;
uniform float alpha_scissor_threshold;
uniform float metallic;
uniform float metallic_specular;
uniform sampler2D metallic_texture : hint_default_white, SAMPLING;
uniform int metallic_texture_channel;
uniform float roughness;
uniform sampler2D roughness_texture : hint_default_white, SAMPLING;
uniform int roughness_texture_channel;
uniform sampler2D normal_texture : hint_normal, SAMPLING;
uniform float normal_scale;
uniform sampler2D ao_texture : hint_default_white, SAMPLING;
uniform vec3 emission : source_color;
uniform float emission_energy_multiplier;
uniform sampler2D emission_texture : source_color, hint_default_white, SAMPLING;
uniform vec3 uv1_scale;
uniform vec3 uv1_offset;

// A cell has 25 words: its first child, its eight probes, and a byte for each of 4 x 4 x 4 voxels.
uniform sampler2D probe_cells : filter_nearest;
uniform sampler2D probe_harmonics : filter_nearest;
uniform mat4 world_to_volume;

ivec2 table_place(int index) {
	return ivec2(index % TABLE_WIDTH, index / TABLE_WIDTH);
}

ivec4 cell_bytes(sampler2D cells, int cell, int word) {
	return ivec4(round(255.0 * texelFetch(cells, table_place(25 * cell + word), 0)));
}

int cell_word(sampler2D cells, int cell, int word) {
	ivec4 bytes = cell_bytes(cells, cell, word);
	return bytes.r | bytes.g << 8 | bytes.b << 16;
}

// Convolves a probe's harmonics with the cosine lobe about a normal (Ramamoorthi and Hanrahan 2001).
vec3 probe_light(int probe, vec3 n) {
	float weights[9] = {
		0.886227, 1.023327 * n.y, 1.023327 * n.z, 1.023327 * n.x, 0.858086 * n.x * n.y, 0.858086 * n.y * n.z,
		0.247708 * (3.0 * n.z * n.z - 1.0), 0.858086 * n.x * n.z, 0.429043 * (n.x * n.x - n.y * n.y)
	};
	vec3 sum = vec3(0.0);
	for (int term = 0; term < 9; term++) {
		sum += weights[term] * texelFetch(probe_harmonics, table_place(9 * probe + term), 0).rgb;
	}
	return sum;
}

// Finds a point's leaf in the octree, and blends those of its corners that the point's voxel sees.
vec3 volume_light(vec3 point, vec3 n) {
	vec3 at = clamp(point, 0.0, 0.9999999);
	int cell = 0;
	for (int child = cell_word(probe_cells, 0, 0); child != 0; child = cell_word(probe_cells, cell, 0)) {
		vec3 upper = step(0.5, at);
		cell = child + int(dot(upper, vec3(1.0, 2.0, 4.0)));
		at = 2.0 * at - upper;
	}
	ivec3 voxel = ivec3(4.0 * at);
	ivec4 masks = cell_bytes(probe_cells, cell, 9 + 4 * voxel.z + voxel.y);
	vec4 sum = vec4(0.0);
	for (int i = 0; i < 8; i++) {
		if ((masks[voxel.x] >> i & 1) != 0) {
			vec3 shares = mix(1.0 - at, at, vec3(ivec3(i, i >> 1, i >> 2) & ivec3(1)));
			sum += (shares.x * shares.y * shares.z + 1e-4) * vec4(probe_light(cell_word(probe_cells, cell, 1 + i), n), 1.0);
		}
	}
	return max(sum.rgb, 0.0) / max(sum.a, 1e-9);
}

void fragment() {
	vec2 uv = UV * uv1_scale.xy + uv1_offset.xy;
	vec4 colour = albedo_color * texture(albedo_texture, uv) * (vertex_color_use_as_albedo ? COLOR : vec4(1.0));
	vec4 metal = texture(metallic_texture, uv);
	vec4 rough = texture(roughness_texture, uv);
	ALBEDO = colour.rgb;
	METALLIC = metallic * metal[min(metallic_texture_channel, 3)];
	ROUGHNESS = roughness * rough[min(roughness_texture_channel, 3)];
	SPECULAR = metallic_specular;
	AO = texture(ao_texture, uv).r;
	EMISSION = emission * emission_energy_multiplier * texture(emission_texture, uv).rgb;
#ifdef HAS_ALPHA
	ALPHA = colour.a;
#endif
#ifdef HAS_CUTOFF
	ALPHA_SCISSOR_THRESHOLD = alpha_scissor_threshold;
#endif
	vec3 normal = NORMAL;
#ifdef HAS_NORMAL_MAP
	// Godot applies NORMAL_MAP after this function, which is too late for the probes.
	vec2 slope = 2.0 * texture(normal_texture, uv).xy - 1.0;
	vec3 bent = slope.x * TANGENT + slope.y * BINORMAL + sqrt(max(1.0 - dot(slope, slope), 0.0)) * NORMAL;
	normal = normalize(mix(NORMAL, bent, normal_scale));
	NORMAL = normal;
#endif
	mat4 to_volume = world_to_volume * INV_VIEW_MATRIX;
	IRRADIANCE = vec4(volume_light((to_volume * vec4(VERTEX, 1.0)).xyz, normalize(mat3(to_volume) * normal)), 1.0);
}
