//! Applies a Lightfarm export in Bevy 0.16, with its `ktx2` feature and the crate `serde_json`.
//! Put the export's folder under `assets/`, then:
//!
//! ```ignore
//! app.add_plugins(LightmapsPlugin { folder: "level" });
//! commands.spawn(SceneRoot(assets.load(GltfAssetLabel::Scene(0).from_asset("level/scene.glb"))));
//! ```
use bevy::{gltf::GltfExtras, pbr::Lightmap, prelude::*, render::camera::Exposure};
use serde_json::Value;

#[derive(Resource, Clone)]
pub struct LightmapsPlugin {
    pub folder: &'static str,
}

impl Plugin for LightmapsPlugin {
    fn build(&self, app: &mut App) {
        app.insert_resource(self.clone())
            .add_systems(Update, (apply_lightmaps, light_once, expose));
    }
}

fn pair(value: &Value) -> Vec2 {
    let number = |index: usize| value[index].as_f64().unwrap_or_default() as f32;
    Vec2::new(number(0), number(1))
}

/// The extras of the node that a primitive or lamp hangs under.
fn extras_of(child: &ChildOf, extras: &Query<&GltfExtras>) -> Value {
    let text = extras.get(child.parent()).map(|extras| extras.value.as_str());
    serde_json::from_str(text.unwrap_or("null")).unwrap_or_default()
}

fn apply_lightmaps(
    mut commands: Commands,
    plugin: Res<LightmapsPlugin>,
    assets: Res<AssetServer>,
    primitives: Query<(Entity, &ChildOf), Added<Mesh3d>>,
    extras: Query<&GltfExtras>,
) {
    for (entity, child) in &primitives {
        let place = &extras_of(child, &extras)["lightmap"];
        let Some(page) = place["lightmap"].as_u64() else { continue };
        let min = pair(&place["offset"]);
        commands.entity(entity).insert(Lightmap {
            image: assets.load(format!("{}/lightmap_{page:04}.ktx2", plugin.folder)),
            uv_rect: Rect { min, max: min + pair(&place["scale"]) },
            bicubic_sampling: false,
        });
    }
}

/// Ambient light and baked lamps are in the lightmaps already.
fn light_once(
    mut ambient: ResMut<AmbientLight>,
    mut suns: Query<(&ChildOf, &mut DirectionalLight), Added<DirectionalLight>>,
    mut points: Query<(&ChildOf, &mut PointLight), Added<PointLight>>,
    mut spots: Query<(&ChildOf, &mut SpotLight), Added<SpotLight>>,
    extras: Query<&GltfExtras>,
) {
    if ambient.affects_lightmapped_meshes {
        ambient.affects_lightmapped_meshes = false;
    }
    let live = |child: &ChildOf| extras_of(child, &extras)["baked"] != true;
    for (child, mut sun) in &mut suns {
        sun.affects_lightmapped_mesh_diffuse &= live(child);
    }
    for (child, mut point) in &mut points {
        point.affects_lightmapped_mesh_diffuse &= live(child);
    }
    for (child, mut spot) in &mut spots {
        spot.affects_lightmapped_mesh_diffuse &= live(child);
    }
}

/// The export is exposed already. Bevy's factor is 1 / (1.2 * 2^ev100), which this makes 1.
fn expose(mut commands: Commands, cameras: Query<Entity, Added<Camera3d>>) {
    for camera in &cameras {
        commands.entity(camera).insert(Exposure { ev100: -1.2_f32.log2() });
    }
}
