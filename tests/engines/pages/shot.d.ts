/** What to draw. Positions are in the scene's own space. */
interface Shot {
    position: [number, number, number];
    target: [number, number, number];
    /** Vertical, in degrees. */
    fov: number;
    width: number;
    height: number;
    /** The radiance of an even environment map. */
    environment?: number;
    /** Where a white ball goes, a frame each. The last frame is the one saved. */
    prop?: [number, number, number][];
    /** A mix of the light groups. */
    mix?: Record<string, number | number[]>;
    /** Two scenarios, and how far the first has faded into the second. */
    fade?: [string, string, number];
    /** Which of three.js's renderers draws. `fallback` is WebGPURenderer on WebGL. The default is `webgl`. */
    renderer?: 'webgl' | 'webgpu' | 'fallback';
    /** Whether each pixel has four samples. */
    multisampled?: boolean;
    /** Makes the ball of `prop` a mirror. */
    mirror?: boolean;
    /** Hides WebGL's compressed formats of high dynamic range. */
    uncompressed?: boolean;
    /** The most materials that the level may have. */
    materials?: number;
    /** Draws from the level's own camera. */
    ownCamera?: boolean;
}
