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
}
