//! Draws an export through the loader with no window, and saves linear RGBA floats, top row first:
//!
//!     lightfarm-bevy-shot EXPORT_FOLDER SHOT_AS_JSON OUTPUT
#[path = "../../../../coordinator/export/loaders/bevy.rs"]
mod lightmaps;

use std::{
    array, env, fs,
    path::Path,
    sync::mpsc,
    time::{Duration, Instant},
};

use bevy::{
    camera::{Hdr, RenderTarget},
    core_pipeline::tonemapping::{DebandDither, Tonemapping},
    prelude::*,
    render::{
        RenderPlugin,
        gpu_readback::{Readback, ReadbackComplete},
        render_resource::{PollType, TextureFormat, TextureUsages},
        renderer::RenderDevice,
    },
    window::ExitCondition,
};
use lightmaps::{Lightmapped, LightmapsPlugin};
use serde_json::Value;

/// Bevy takes a few frames to prepare new meshes, images and pipelines.
const SETTLING_FRAMES: usize = 6;

fn number(value: &Value) -> f32 {
    value.as_f64().expect("the shot lacks a number") as f32
}

fn vector(value: &Value) -> Vec3 {
    Vec3::from_array(array::from_fn(|axis| number(&value[axis])))
}

/// The export's parent folder stands for `assets/`.
fn create_app(assets: &Path, folder: &'static str) -> App {
    let mut app = App::new();
    let plugins = DefaultPlugins
        .set(AssetPlugin { file_path: assets.to_string_lossy().into(), ..default() })
        .set(RenderPlugin { synchronous_pipeline_compilation: true, ..default() })
        .set(WindowPlugin {
            primary_window: None,
            exit_condition: ExitCondition::DontExit,
            ..default()
        });
    app.add_plugins((plugins, LightmapsPlugin { folder }));
    app.finish();
    app.cleanup();
    app
}

fn draw_frame(app: &mut App) {
    app.update();
    let device = app.world().resource::<RenderDevice>();
    device.poll(PollType::wait_indefinitely()).expect("the device is lost");
}

fn load_level(app: &mut App, folder: &str) {
    let scene = GltfAssetLabel::Scene(0).from_asset(format!("{folder}/scene.glb"));
    let scene = app.world().resource::<AssetServer>().load(scene);
    let level = app.world_mut().spawn(WorldAssetRoot(scene)).id();
    let deadline = Instant::now() + Duration::from_secs(120);
    while !app.world().entity(level).contains::<Lightmapped>() {
        assert!(Instant::now() < deadline, "the level did not load");
        draw_frame(app);
    }
}

fn add_camera(world: &mut World, shot: &Value) -> Handle<Image> {
    let [width, height] = ["width", "height"].map(|key| number(&shot[key]) as u32);
    let mut image = Image::new_target_texture(width, height, TextureFormat::Rgba32Float, None);
    image.texture_descriptor.usage |= TextureUsages::COPY_SRC;
    let image = world.add_asset(image);
    let fov = number(&shot["fov"]).to_radians();
    world.spawn((
        Camera3d::default(),
        Camera { clear_color: Color::BLACK.into(), ..default() },
        RenderTarget::from(image.clone()),
        (Hdr, Tonemapping::None, DebandDither::Disabled, Msaa::Off),
        Projection::from(PerspectiveProjection { fov, ..default() }),
        Transform::from_translation(vector(&shot["position"]))
            .looking_at(vector(&shot["target"]), Vec3::Y),
    ));
    image
}

/// Takes a smooth white ball to each of its places in turn. The loader is not told of it.
fn move_ball(app: &mut App, ball: &Value) {
    let (world, metallic) = (app.world_mut(), number(&ball["metallic"]));
    let material =
        StandardMaterial { metallic, perceptual_roughness: 0.0, reflectance: 0.0, ..default() };
    let parts = (
        Mesh3d(world.add_asset(Sphere::new(0.25))),
        MeshMaterial3d::<StandardMaterial>(world.add_asset(material)),
    );
    let entity = world.spawn(parts).id();
    for place in ball["places"].as_array().expect("the ball has no places") {
        app.world_mut().entity_mut(entity).insert(Transform::from_translation(vector(place)));
        draw_frame(app);
    }
}

fn read_back(app: &mut App, image: Handle<Image>) -> Vec<u8> {
    let (sender, receiver) = mpsc::channel();
    app.world_mut().spawn(Readback::texture(image)).observe(move |done: On<ReadbackComplete>| {
        sender.send(done.data.clone()).ok();
    });
    (0..100)
        .find_map(|_| {
            draw_frame(app);
            receiver.try_recv().ok()
        })
        .expect("the picture was not read back")
}

fn main() -> Result {
    let [_, export, shot, output] = &env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: lightfarm-bevy-shot EXPORT_FOLDER SHOT_AS_JSON OUTPUT".into());
    };
    let (export, shot) = (fs::canonicalize(export)?, serde_json::from_str::<Value>(shot)?);
    let (assets, name) = export.parent().zip(export.file_name()).ok_or("the export has no name")?;
    let folder = name.to_string_lossy();
    let light = match shot["scenario"].as_str() {
        Some(scenario) => format!("{folder}/scenarios/{scenario}"),
        None => folder.to_string(),
    };
    let mut app = create_app(assets, light.leak());
    load_level(&mut app, &folder);
    let image = add_camera(app.world_mut(), &shot);
    if let Some(ball) = shot.get("ball") {
        move_ball(&mut app, ball);
    }
    (0..SETTLING_FRAMES).for_each(|_| draw_frame(&mut app));
    Ok(fs::write(output, read_back(&mut app, image))?)
}
