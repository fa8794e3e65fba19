//! Applies a Lightfarm export in Bevy 0.20. It needs the crate `serde_json`. Put the export's
//! folder under `assets/` and this file among your modules, then:
//!
//! ```ignore
//! app.add_plugins(LightmapsPlugin { folder: "level" }); // after DefaultPlugins
//! let level = assets.load(GltfAssetLabel::Scene(0).from_asset("level/scene.glb"));
//! commands.spawn(WorldAssetRoot(level));
//! ```
use std::{array, collections::HashMap, f32::consts::PI};

use bevy::{
    asset::{AssetLoader, AssetPath, LoadContext, RenderAssetUsages, io::Reader},
    camera::{Exposure, visibility::RenderLayers},
    ecs::system::SystemParam,
    gltf::GltfExtras,
    image::ImageSampler,
    light::{IrradianceVolume, Skybox},
    mesh::{morph::MeshMorphWeights, skinning::SkinnedMesh},
    pbr::Lightmap,
    prelude::*,
    render::{
        render_resource::{
            Extent3d, Face, TextureDataOrder, TextureDimension, TextureFormat,
            TextureViewDescriptor, TextureViewDimension, WgpuFeatures,
        },
        renderer::RenderDevice,
    },
    world_serialization::WorldInstanceReady,
};
use serde_json::Value;

/// The irradiance volume gets coarser until it has no more voxels than this, of 24 bytes each.
const MAX_VOXELS: f32 = 1_048_576.0;

/// A room's reflections reach this far beyond its box, so that its walls are inside.
const ROOM_MARGIN: f32 = 0.01;

/// The mip levels of a reflection map, whose roughness rises evenly from 0 to 1.
const ROUGHNESS_LEVELS: u32 = 5;

/// The render layer of the meshes that only cast shadows. No camera should have it.
const SHADOW_LAYER: usize = 31;

pub struct LightmapsPlugin {
    /// The folder with `lightmaps.json`, under `assets/`.
    pub folder: &'static str,
}

/// Marks a level's root once it has its light.
#[derive(Component)]
pub struct Lightmapped;

/// Marks the root of any scene whose entities exist.
#[derive(Component)]
struct Spawned;

#[derive(Resource)]
struct BakeHandle(Handle<Bake>);

/// All that an export holds besides its scene.
#[derive(Asset, TypePath)]
struct Bake {
    scene: AssetPath<'static>,
    /// By the name of a node and the index of a primitive.
    lightmaps: HashMap<(String, usize), Lightmap>,
    volume: Option<(IrradianceVolume, Transform)>,
    rooms: Vec<(EnvironmentMapLight, Transform)>,
    sky: Option<(EnvironmentMapLight, Skybox)>,
    has_lamps: bool,
}

impl Plugin for LightmapsPlugin {
    fn build(&self, app: &mut App) {
        app.init_asset::<Bake>().register_asset_loader(BakeLoader);
        let manifest = format!("{}/lightmaps.json", self.folder);
        let bake = app.world().resource::<AssetServer>().load(manifest);
        app.insert_resource(BakeHandle(bake))
            // The bake has all the ambient light that there is.
            .insert_resource(GlobalAmbientLight {
                brightness: 0.0,
                affects_lightmapped_meshes: false,
                ..default()
            })
            .add_observer(|ready: On<WorldInstanceReady>, mut commands: Commands| {
                commands.entity(ready.entity).insert(Spawned);
            })
            .add_systems(Update, (find_levels, light_meshes, light_lamps, spawn_probes).chain())
            .add_systems(Update, (expose_cameras, show_sky));
    }
}

#[derive(SystemParam)]
struct LoadedBake<'w> {
    handle: Res<'w, BakeHandle>,
    bakes: Res<'w, Assets<Bake>>,
    device: Option<Res<'w, RenderDevice>>,
}

impl LoadedBake<'_> {
    fn get(&self) -> Option<&Bake> {
        self.bakes.get(&self.handle.0)
    }

    /// Without binding arrays, as on the web, Bevy has no reflection probes, and its shader for a
    /// lightmap together with an environment map does not compile.
    fn can_reflect(&self) -> bool {
        let needed = WgpuFeatures::TEXTURE_BINDING_ARRAY
            | WgpuFeatures::SAMPLED_TEXTURE_AND_STORAGE_BUFFER_ARRAY_NON_UNIFORM_INDEXING;
        self.device.as_ref().is_some_and(|device| {
            let limits = device.limits();
            device.features().contains(needed)
                && limits.max_binding_array_elements_per_shader_stage >= 24
                && limits.max_binding_array_sampler_elements_per_shader_stage >= 24
        })
    }
}

/// The entities of the levels that were found in this frame.
#[derive(SystemParam)]
struct NewLevels<'w, 's> {
    roots: Query<'w, 's, Entity, Added<Lightmapped>>,
    children: Query<'w, 's, &'static Children>,
}

impl NewLevels<'_, '_> {
    fn entities(&self) -> impl Iterator<Item = Entity> {
        self.roots.iter().flat_map(|root| self.children.iter_descendants(root))
    }
}

fn find_levels(
    mut commands: Commands,
    bake: LoadedBake,
    roots: Query<(Entity, &WorldAssetRoot), With<Spawned>>,
) {
    let Some(bake) = bake.get() else { return };
    for (root, scene) in &roots {
        commands.entity(root).remove::<(Spawned, Lightmapped)>();
        if scene.0.path().is_some_and(|path| path.without_label() == bake.scene) {
            commands.entity(root).insert(Lightmapped);
        }
    }
}

type Rigid = (Without<SkinnedMesh>, Without<MeshMorphWeights>);

fn light_meshes(
    mut commands: Commands,
    (bake, levels): (LoadedBake, NewLevels),
    nodes: Query<(&Name, &Children)>,
    meshes: Query<(), With<Mesh3d>>,
    casters: Query<(&Mesh3d, &MeshMaterial3d<StandardMaterial>), Rigid>,
    mut materials: ResMut<Assets<StandardMaterial>>,
) {
    let Some(bake) = bake.get() else { return };
    let mut backs = HashMap::new();
    for (name, parts) in nodes.iter_many(levels.entities()).matched() {
        for (index, part) in parts.iter().filter(|&part| meshes.contains(part)).enumerate() {
            let Some(lightmap) = bake.lightmaps.get(&(name.to_string(), index)) else { continue };
            commands.entity(part).insert(lightmap.clone());
            if bake.has_lamps
                && let Ok((mesh, front)) = casters.get(part)
                && let Some(back) =
                    backs.entry(front.id()).or_insert_with(|| back_of(front.id(), &mut materials))
            {
                let twin = (mesh.clone(), MeshMaterial3d(back.clone()));
                commands.entity(part).with_child((twin, RenderLayers::layer(SHADOW_LAYER)));
            }
        }
    }
}

/// In the bake the back of a face blocks light, but Bevy culls it from shadow maps. So a
/// single-sided mesh gets a twin that only lamps see, with this material for its other side.
fn back_of(
    front: AssetId<StandardMaterial>,
    materials: &mut Assets<StandardMaterial>,
) -> Option<Handle<StandardMaterial>> {
    let front = materials.get(front)?.clone();
    let culled = if front.cull_mode? == Face::Back { Face::Front } else { Face::Back };
    Some(materials.add(StandardMaterial { cull_mode: Some(culled), ..front }))
}

fn spawn_probes(mut commands: Commands, loaded: LoadedBake, levels: NewLevels) {
    let Some(bake) = loaded.get() else { return };
    for root in &levels.roots {
        if let Some(volume) = &bake.volume {
            commands.entity(root).with_child(volume.clone());
        }
        if !loaded.can_reflect() {
            warn!("This device has no binding arrays, so the level gets no reflections.");
            continue;
        }
        for room in &bake.rooms {
            commands.entity(root).with_child((room.clone(), LightProbe::new()));
        }
    }
}

type AnyLamp<'a> = AnyOf<(&'a mut DirectionalLight, &'a mut PointLight, &'a mut SpotLight)>;

fn light_lamps(
    mut commands: Commands,
    levels: NewLevels,
    mut lamps: Query<(Entity, &ChildOf, AnyLamp)>,
    extras: Query<&GltfExtras>,
) {
    let mut lamps = lamps.iter_many_mut(levels.entities()).matched();
    while let Some((entity, node, lamp)) = lamps.fetch_next() {
        let text = extras.get(node.parent()).map_or("null", |extras| &extras.value);
        set_up_lamp(lamp, &serde_json::from_str(text).unwrap_or_default());
        commands.entity(entity).insert_if_new(RenderLayers::from_layers(&[0, SHADOW_LAYER]));
    }
}

type Lamp<'a> =
    (Option<Mut<'a, DirectionalLight>>, Option<Mut<'a, PointLight>>, Option<Mut<'a, SpotLight>>);

/// Bevy has no shadowmask, so the bake's lamps get shadow maps. Its glTF loader also takes a lamp's
/// linear colour for sRGB, a spot's range for its radius, and no range for 20 m.
fn set_up_lamp((sun, point, spot): Lamp, extras: &Value) {
    let (in_bake, live) = (extras["baked"].is_boolean(), extras["baked"] != true);
    let linear = |colour: Color| Color::from(LinearRgba::from_vec3(colour.to_srgba().to_vec3()));
    // An endless lamp ends where it would give a ten-thousandth of the light that looks white.
    let range = |given: f32, lumens: f32| match in_bake && extras["range"].is_null() {
        true => given.max(100.0 * (lumens / (4.0 * PI * PI)).sqrt()),
        false => given,
    };
    if let Some(mut sun) = sun {
        sun.color = linear(sun.color);
        (sun.shadow_maps_enabled, sun.affects_lightmapped_mesh_diffuse) = (in_bake, live);
    }
    if let Some(mut point) = point {
        (point.color, point.range) = (linear(point.color), range(point.range, point.intensity));
        (point.shadow_maps_enabled, point.affects_lightmapped_mesh_diffuse) = (in_bake, live);
    }
    if let Some(mut spot) = spot {
        (spot.color, spot.range) = (linear(spot.color), range(spot.range, spot.intensity));
        (spot.shadow_maps_enabled, spot.affects_lightmapped_mesh_diffuse) = (in_bake, live);
        spot.radius = 0.0;
    }
}

/// The export is exposed already. Bevy's factor is 1 / (1.2 * 2^ev100), which this makes 1.
fn expose_cameras(mut commands: Commands, cameras: Query<Entity, Added<Camera3d>>) {
    for camera in &cameras {
        commands.entity(camera).insert(Exposure { ev100: -1.2_f32.log2() });
    }
}

/// Marks a camera that has been offered the sky, so that a program can take the sky away again.
#[derive(Component)]
struct SkyOffered;

/// A camera keeps an environment map or skybox of its own.
fn show_sky(
    mut commands: Commands,
    bake: LoadedBake,
    cameras: Query<Entity, (With<Camera3d>, Without<SkyOffered>)>,
) {
    let Some((light, skybox)) = bake.get().and_then(|bake| bake.sky.as_ref()) else { return };
    for camera in &cameras {
        commands.entity(camera).insert_if_new((skybox.clone(), SkyOffered));
        if bake.can_reflect() {
            commands.entity(camera).insert_if_new(light.clone());
        }
    }
}

#[derive(TypePath)]
struct BakeLoader;

impl AssetLoader for BakeLoader {
    type Asset = Bake;
    type Settings = ();
    type Error = BevyError;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        context: &mut LoadContext<'_>,
    ) -> Result<Bake> {
        let mut text = Vec::new();
        reader.read_to_end(&mut text).await?;
        let manifest: Value = serde_json::from_slice(&text)?;
        let mut rooms = Vec::new();
        for room in list(&manifest["reflections"]) {
            rooms.push(load_room(context, room).await?);
        }
        Ok(Bake {
            scene: sibling(context, &manifest["scene"])?,
            lightmaps: load_lightmaps(context, &manifest).await?,
            volume: load_volume(context, &manifest).await?,
            rooms,
            sky: load_sky(context, &manifest["sky"]).await?,
            has_lamps: !list(&manifest["lights"]).is_empty(),
        })
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn number(value: &Value) -> f32 {
    value.as_f64().unwrap_or_default() as f32
}

fn vector(value: &Value) -> Vec3 {
    Vec3::from_array(array::from_fn(|axis| number(&value[axis])))
}

fn sibling(context: &LoadContext, name: &Value) -> Result<AssetPath<'static>> {
    let name = name.as_str().ok_or("the manifest lacks a file's name")?;
    Ok(context.path().resolve_embed_str(name)?)
}

async fn read(context: &mut LoadContext<'_>, name: &Value) -> Result<Vec<u8>> {
    let path = sibling(context, name)?;
    Ok(context.read_asset_bytes(path).await?)
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}

/// Returns the size of a KTX 2 image that the manifest lists, and the RGB9E5 texels that end it.
async fn read_image(context: &mut LoadContext<'_>, entry: &Value) -> Result<(UVec2, Vec<u8>)> {
    let size = Vec2::new(number(&entry["width"]), number(&entry["height"])).as_uvec2();
    let mut file = read(context, &entry["file"]).await?;
    let start = file.len().checked_sub(4 * size.x as usize * size.y as usize);
    let start = start.ok_or_else(|| format!("{} is too short", entry["file"]))?;
    Ok((size, file.split_off(start)))
}

fn decode(texel: u32) -> Vec3 {
    let mantissas = UVec3::new(texel, texel >> 9, texel >> 18) & 511;
    mantissas.as_vec3() * ((texel >> 27) as f32 - 24.0).exp2()
}

fn encode(colour: Vec3) -> [u8; 4] {
    let colour = colour.clamp(Vec3::ZERO, Vec3::splat(65408.0));
    let exponent = ((colour.max_element() * 1.001).log2().floor() + 16.0).clamp(0.0, 31.0);
    let steps = (colour * (24.0 - exponent).exp2()).round().as_uvec3();
    (steps.x | steps.y << 9 | steps.z << 18 | (exponent as u32) << 27).to_le_bytes()
}

fn image(size: UVec3, dimension: TextureDimension, texels: Vec<u8>) -> Image {
    let size = Extent3d { width: size.x, height: size.y, depth_or_array_layers: size.z };
    let format = TextureFormat::Rgb9e5Ufloat;
    Image {
        data: Some(texels),
        sampler: ImageSampler::linear(),
        ..Image::new_uninit(size, dimension, format, RenderAssetUsages::RENDER_WORLD)
    }
}

async fn load_lightmaps(
    context: &mut LoadContext<'_>,
    manifest: &Value,
) -> Result<HashMap<(String, usize), Lightmap>> {
    let mut pages = Vec::new();
    for (index, page) in list(&manifest["lightmaps"]).iter().enumerate() {
        let (size, texels) = read_image(context, page).await?;
        let page = image(size.extend(1), TextureDimension::D2, texels);
        pages.push(context.add_labeled_asset(format!("page{index}"), page));
    }
    let lightmap = |instance: &Value| {
        let page = pages.get(number(&instance["lightmap"]) as usize);
        let min = vector(&instance["offset"]).xy();
        let name = instance["name"].as_str().unwrap_or_default().to_owned();
        let lightmap = Lightmap {
            image: page.ok_or("an instance is on a page that the manifest lacks")?.clone(),
            uv_rect: Rect { min, max: min + vector(&instance["scale"]).xy() },
            bicubic_sampling: manifest["filter"] == "bicubic",
        };
        Ok(((name, number(&instance["primitive"]) as usize), lightmap))
    };
    list(&manifest["instances"]).iter().map(lightmap).collect()
}

/// Irradiance over pi, for the normals +X, -X, +Y, -Y, +Z and -Z.
type AmbientCube = [Vec3; 6];

/// Convolves nine spherical harmonics with the cosine lobe (Ramamoorthi and Hanrahan 2001).
fn ambient_cube(numbers: &[Value]) -> AmbientCube {
    let sh = |term: usize| Vec3::from_array(array::from_fn(|c| number(&numbers[3 * term + c])));
    array::from_fn(|side| {
        let n = Vec3::AXES[side / 2] * if side % 2 == 0 { 1.0 } else { -1.0 };
        0.282095 * sh(0)
            + 0.325735 * (sh(1) * n.y + sh(2) * n.z + sh(3) * n.x)
            + 0.078848 * sh(6) * (3.0 * n.z * n.z - 1.0)
            + 0.136569 * sh(8) * (n.x * n.x - n.y * n.y)
    })
}

fn blend(cubes: &[AmbientCube], weights: impl Iterator<Item = (usize, f32)>) -> AmbientCube {
    let (mut sum, mut total) = ([Vec3::ZERO; 6], 1e-20);
    for (probe, weight) in weights {
        sum = array::from_fn(|side| sum[side] + weight * cubes[probe][side]);
        total += weight;
    }
    sum.map(|side| side / total)
}

/// A box that is divided into cubic voxels.
struct Grid {
    low: Vec3,
    size: Vec3,
    step: f32,
}

/// The octree of `probes: auto`. A cell has 25 words: its first child, its eight probes, and a byte
/// for each of 4 x 4 x 4 voxels, with a bit for each corner that the voxel sees.
struct Octree {
    words: Vec<u32>,
    low: Vec3,
    side: f32,
}

fn corner_offset(corner: usize) -> Vec3 {
    Vec3::from_array(array::from_fn(|axis| (corner >> axis & 1) as f32))
}

impl Octree {
    /// Returns the probes that light a point, with their weights.
    fn weights(&self, point: Vec3) -> impl Iterator<Item = (usize, f32)> {
        let mut at = ((point - self.low) / self.side).clamp(Vec3::ZERO, Vec3::splat(0.999_999_9));
        let mut cell = &self.words[..];
        while cell[0] != 0 {
            let child = at.cmpge(Vec3::splat(0.5)).bitmask();
            cell = &self.words[25 * (cell[0] + child) as usize..];
            at = 2.0 * at - corner_offset(child as usize);
        }
        let voxel = (4.0 * at).as_uvec3();
        let seen = cell[(9 + 4 * voxel.z + voxel.y) as usize] >> (8 * voxel.x);
        (0..8).filter(move |corner| seen >> corner & 1 == 1).map(move |corner| {
            let weights = (1.0 - corner_offset(corner) - at).abs();
            (cell[1 + corner] as usize, weights.element_product() + 1e-4)
        })
    }

    /// Returns the lowest corner and the side of each leaf.
    fn leaves(&self) -> Vec<(Vec3, f32)> {
        let (mut leaves, mut stack) = (Vec::new(), vec![(0, self.low, self.side)]);
        while let Some((cell, low, side)) = stack.pop() {
            let child = |first, i| (first + i, low + corner_offset(i) * side / 2.0, side / 2.0);
            match self.words[25 * cell] as usize {
                0 => leaves.push((low, side)),
                first => stack.extend((0..8).map(|i| child(first, i))),
            }
        }
        leaves
    }

    /// Returns a grid over all but the large leaves of empty space, as fine as the smallest voxels.
    fn grid(&self) -> Grid {
        let leaves = self.leaves();
        let finest = leaves.iter().map(|leaf| leaf.1).fold(self.side, f32::min);
        let (mut low, mut high) = (Vec3::MAX, Vec3::MIN);
        for &(corner, side) in leaves.iter().filter(|leaf| leaf.1 <= 8.0 * finest) {
            (low, high) = (low.min(corner), high.max(corner + side));
        }
        let (size, mut step) = (high - low, finest / 4.0);
        while (size / step).element_product() > MAX_VOXELS || size.max_element() / step > 512.0 {
            step *= 2.0;
        }
        Grid { low, size, step }
    }
}

/// Returns a grid that reaches well beyond a list of probes, since Bevy lights nothing outside it.
fn grid_around(probes: &[(usize, Vec3)]) -> Grid {
    let low = probes.iter().fold(Vec3::MAX, |low, probe| low.min(probe.1));
    let high = probes.iter().fold(Vec3::MIN, |high, probe| high.max(probe.1));
    let margin = (low.distance(high) / 4.0).max(4.0);
    let size = high - low + 2.0 * margin;
    Grid { low: low - margin, size, step: size.max_element() / 32.0 }
}

/// Returns the eight probes nearest to a point, with weights that fall to nothing at the ninth.
fn nearest_weights(probes: &[(usize, Vec3)], point: Vec3) -> impl Iterator<Item = (usize, f32)> {
    let weight = |place: Vec3| 1.0 / (place.distance_squared(point) + 1e-12);
    let mut weights: Vec<_> = probes.iter().map(|&(probe, place)| (probe, weight(place))).collect();
    let ninth = match weights.len() {
        ..=8 => 0.0,
        _ => weights.select_nth_unstable_by(8, |a, b| b.1.total_cmp(&a.1)).1.1,
    };
    weights.into_iter().take(8).map(move |(probe, weight)| (probe, weight - 0.999 * ninth))
}

/// Bevy's image has the positive and negative sides along y, and the three axes along z.
fn voxelize(grid: &Grid, light: impl Fn(Vec3) -> AmbientCube) -> (Image, Transform) {
    let counts = (grid.size / grid.step).round().max(Vec3::ONE).as_uvec3();
    let size = counts * UVec3::new(1, 2, 3);
    let mut texels = vec![[0; 4]; size.element_product() as usize];
    for i in 0..counts.element_product() {
        let voxel = UVec3::new(i, i / counts.x, i / (counts.x * counts.y)) % counts;
        let centre = grid.low + grid.size * (voxel.as_vec3() + 0.5) / counts.as_vec3();
        for (side, colour) in (0..).zip(light(centre)) {
            let at = voxel + counts * UVec3::new(0, side % 2, side / 2);
            texels[((at.z * size.y + at.y) * size.x + at.x) as usize] = encode(colour);
        }
    }
    let place = Transform::from_translation(grid.low + grid.size / 2.0).with_scale(grid.size);
    (image(size, TextureDimension::D3, texels.into_flattened()), place)
}

async fn load_volume(
    context: &mut LoadContext<'_>,
    manifest: &Value,
) -> Result<Option<(IrradianceVolume, Transform)>> {
    if manifest["probes"].is_null() {
        return Ok(None);
    }
    let probes: Value = serde_json::from_slice(&read(context, &manifest["probes"]).await?)?;
    let cubes: Vec<_> = list(&probes["sh"]).chunks_exact(27).map(ambient_cube).collect();
    let (voxels, place) = if let Some(volume) = manifest.get("probe_volume") {
        let words = words(&read(context, &volume["file"]).await?).collect();
        let tree = Octree { words, low: vector(&volume["low"]), side: number(&volume["side"]) };
        voxelize(&tree.grid(), |point| blend(&cubes, tree.weights(point)))
    } else {
        let position = |i: usize| array::from_fn(|axis| number(&probes["positions"][3 * i + axis]));
        let valid = (0..cubes.len()).filter(|&i| probes["valid"][i] == true);
        let valid: Vec<_> = valid.map(|i| (i, Vec3::from_array(position(i)))).collect();
        if valid.is_empty() {
            return Ok(None);
        }
        voxelize(&grid_around(&valid), |point| blend(&cubes, nearest_weights(&valid, point)))
    };
    let voxels = context.add_labeled_asset("volume", voxels);
    let volume = IrradianceVolume { voxels, intensity: 1.0, affects_lightmapped_meshes: false };
    Ok(Some((volume, place)))
}

/// An equirectangular image of radiance. Its top is +Y, its middle -Z, and +X is right of that.
struct Panorama {
    size: UVec2,
    texels: Vec<Vec3>,
}

impl Panorama {
    async fn load(context: &mut LoadContext<'_>, entry: &Value) -> Result<Self> {
        let (size, texels) = read_image(context, entry).await?;
        Ok(Self { size, texels: words(&texels).map(decode).collect() })
    }

    fn texel(&self, x: u32, y: u32) -> Vec3 {
        self.texels[(y.min(self.size.y - 1) * self.size.x + x % self.size.x) as usize]
    }

    fn radiance(&self, way: Vec3) -> Vec3 {
        let turn = 1.5 + way.x.atan2(-way.z) / (2.0 * PI);
        let tilt = way.xz().length().atan2(way.y) / PI;
        let at = (Vec2::new(turn, tilt) * self.size.as_vec2() - 0.5).max(Vec2::ZERO);
        let (UVec2 { x, y }, weights) = (at.as_uvec2(), at.fract());
        let row = |y| self.texel(x, y).lerp(self.texel(x + 1, y), weights.x);
        row(y).lerp(row(y + 1), weights.y)
    }

    /// Halves the image until it is no wider than `width`.
    fn shrink_to(&mut self, width: u32) {
        while self.size.x > width {
            let size = self.size / 2;
            let mean = |i: u32| {
                let (x, y) = (2 * (i % size.x), 2 * (i / size.x));
                (0..4).map(|k| self.texel(x + k % 2, y + k / 2)).sum::<Vec3>() / 4.0
            };
            self.texels = (0..size.element_product()).map(mean).collect();
            self.size = size;
        }
    }

    /// Returns the mean radiance in the GGX lobe about a direction, for a viewer in that direction
    /// (Karis 2013). At a roughness of 1 this is the cosine lobe.
    fn filtered(&self, axis: Vec3, roughness: f32) -> Vec3 {
        const SAMPLES: u32 = 32;
        const GOLDEN_ANGLE: f32 = 2.399_963;
        if roughness == 0.0 {
            return self.radiance(axis);
        }
        let (axis, alpha_squared) = (axis.normalize(), roughness.powi(4));
        let (across, along) = axis.any_orthonormal_pair();
        let mut sum = Vec4::ZERO;
        for i in 0..SAMPLES {
            // The rest of the lobe is under the horizon.
            let quantile = (i as f32 + 0.5) / SAMPLES as f32 / (1.0 + alpha_squared);
            let cosine = 2.0 * (1.0 - quantile) / (1.0 + (alpha_squared - 1.0) * quantile) - 1.0;
            let aside = Vec2::from_angle(GOLDEN_ANGLE * i as f32) * (1.0 - cosine * cosine).sqrt();
            let way = cosine * axis + aside.x * across + aside.y * along;
            sum += cosine * self.radiance(way).extend(1.0);
        }
        sum.xyz() / sum.w
    }

    /// Returns a cube map with a mip level for each roughness, and leaves the panorama as small as
    /// the last. `aim` turns a point on the cube from -1 to 1 into a direction of the panorama.
    fn cube_map(&mut self, side: u32, roughnesses: &[f32], aim: impl Fn(Vec3) -> Vec3) -> Image {
        let mut texels = Vec::new();
        for (level, &roughness) in roughnesses.iter().enumerate() {
            let side = side >> level;
            self.shrink_to(4 * side);
            texels
                .extend(cube_points(side).flat_map(|at| encode(self.filtered(aim(at), roughness))));
        }
        let mut cube = image(UVec3::new(side, side, 6), TextureDimension::D2, texels);
        cube.data_order = TextureDataOrder::MipMajor;
        cube.texture_descriptor.mip_level_count = roughnesses.len() as u32;
        let dimension = Some(TextureViewDimension::Cube);
        cube.texture_view_descriptor = Some(TextureViewDescriptor { dimension, ..default() });
        cube
    }
}

/// Returns the centres of a cube map's texels in their order. Bevy mirrors a cube's Z.
fn cube_points(side: u32) -> impl Iterator<Item = Vec3> {
    (0..6 * side * side).map(move |i| {
        let [u, v] = [i % side, i / side % side].map(|at| (2 * at + 1) as f32 / side as f32 - 1.0);
        let faces =
            [[1., -v, u], [-1., -v, -u], [u, 1., -v], [u, -1., v], [u, -v, -1.], [-u, -v, 1.]];
        Vec3::from_array(faces[(i / (side * side)) as usize])
    })
}

/// Its diffuse map lights only what has neither a lightmap nor an irradiance volume.
fn environment_map(
    context: &mut LoadContext,
    entry: &Value,
    mut panorama: Panorama,
    aim: impl Fn(Vec3) -> Vec3,
) -> EnvironmentMapLight {
    let roughness = |level| level as f32 / (ROUGHNESS_LEVELS - 1) as f32;
    let roughnesses: Vec<_> = (0..ROUGHNESS_LEVELS).map(roughness).collect();
    let specular = panorama.cube_map(64, &roughnesses, &aim);
    let diffuse = panorama.cube_map(4, &[1.0], &aim);
    let name = entry["file"].as_str().unwrap_or_default();
    EnvironmentMapLight {
        specular_map: context.add_labeled_asset(format!("specular {name}"), specular),
        diffuse_map: context.add_labeled_asset(format!("diffuse {name}"), diffuse),
        intensity: 1.0,
        affects_lightmapped_mesh_diffuse: false,
        ..default()
    }
}

/// Bevy looks a reflection up by the point where it meets the box, as if the box were a cube and
/// seen from its centre. So each texel takes what the room's own point of view sees at that point.
async fn load_room(
    context: &mut LoadContext<'_>,
    room: &Value,
) -> Result<(EnvironmentMapLight, Transform)> {
    let (low, high) = (vector(&room["low"]), vector(&room["high"]));
    let size = high - low + 2.0 * ROOM_MARGIN;
    let place = Transform::from_translation(low.midpoint(high)).with_scale(size);
    let (panorama, eye) = (Panorama::load(context, room).await?, vector(&room["position"]));
    let light = environment_map(context, room, panorama, |at| place * (at / 2.0) - eye);
    Ok((light, place))
}

async fn load_sky(
    context: &mut LoadContext<'_>,
    sky: &Value,
) -> Result<Option<(EnvironmentMapLight, Skybox)>> {
    if sky.is_null() {
        return Ok(None);
    }
    let mut panorama = Panorama::load(context, sky).await?;
    let backdrop = panorama.cube_map(panorama.size.x / 4, &[0.0], |at| at);
    let image = Some(context.add_labeled_asset("skybox", backdrop));
    let light = environment_map(context, sky, panorama, |at| at);
    Ok(Some((light, Skybox { image, brightness: 1.0, ..default() })))
}
