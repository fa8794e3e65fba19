// The camera, which orbits or flies.
/** @import { SceneInfo, Pose, Vector, View } from './link.js' */

const STEEPEST = Math.PI / 2 - 0.005;

/**
 * @param {Vector} a
 * @param {Vector} b
 * @returns {Vector} a + b * factor
 */
export function plus(a, b, factor = 1) {
    return [a[0] + b[0] * factor, a[1] + b[1] * factor, a[2] + b[2] * factor];
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
function dot(a, b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/** The camera is in the space of the scene's file, so it stays put when an edit moves the origin. */
export class Camera {
    /** @type {Vector} */
    position = [0, 0, 0];
    yaw = 0;
    pitch = 0;
    fov = 1; // vertical, radians
    aspect = 1;
    reach = 1; // to the point that it orbits

    /** @returns {{right: Vector, up: Vector, forward: Vector}} */
    axes() {
        const [sinYaw, cosYaw] = [Math.sin(this.yaw), Math.cos(this.yaw)];
        const [sinPitch, cosPitch] = [Math.sin(this.pitch), Math.cos(this.pitch)];
        return {
            right: [cosYaw, 0, sinYaw],
            up: [-sinYaw * sinPitch, cosPitch, cosYaw * sinPitch],
            forward: [sinYaw * cosPitch, sinPitch, -cosYaw * cosPitch],
        };
    }

    target() {
        return plus(this.position, this.axes().forward, this.reach);
    }

    /** @returns {View} */
    view() {
        return { position: this.position, target: this.target(), fov: this.fov, aspect: this.aspect };
    }

    copy() {
        return Object.assign(new Camera(), this);
    }

    /** @param {Vector} direction */
    aim([x, y, z]) {
        this.yaw = Math.hypot(x, z) > 1e-6 * Math.abs(y) ? Math.atan2(x, -z) : 0;
        this.pitch = 0;
        this.look(0, Math.atan2(y, Math.hypot(x, z)));
    }

    /**
     * @param {Pose} pose
     * @param {Vector} origin
     */
    take(pose, origin) {
        this.position = plus(origin, pose.position);
        this.fov = pose.fov;
        this.aim(pose.forward);
    }

    /** @param {Vector} point */
    focus(point) {
        const arm = plus(point, this.position, -1);
        this.reach = Math.hypot(...arm);
        this.aim(arm);
    }

    /**
     * @param {number} right Radians.
     * @param {number} up
     */
    look(right, up) {
        this.yaw += right;
        this.pitch = Math.max(-STEEPEST, Math.min(this.pitch + up, STEEPEST));
    }

    /**
     * @param {number} right Radians.
     * @param {number} up
     */
    orbit(right, up) {
        const target = this.target();
        this.look(right, up);
        this.position = plus(target, this.axes().forward, -this.reach);
    }

    /** @param {Vector} step Right, up and forward. */
    move(step) {
        const { right, up, forward } = this.axes();
        this.position = plus(plus(plus(this.position, right, step[0]), up, step[1]), forward, step[2]);
    }

    /**
     * Returns the direction through a point of the picture, scaled to a depth of one unit.
     * @param {number} x From -1 at the left to 1.
     * @param {number} y From -1 at the bottom to 1.
     */
    through(x, y) {
        const { right, up, forward } = this.axes();
        const slope = Math.tan(this.fov / 2);
        return plus(plus(forward, right, x * slope * this.aspect), up, y * slope);
    }

    /**
     * Returns the camera's uniforms.
     * @param {SceneInfo} info
     */
    lens({ origin, bounds }) {
        const { right, up, forward } = this.axes();
        const eye = plus(this.position, origin, -1);
        const far = 1.01 * distance(bounds[0], eye) + diagonal(bounds);
        const slope = Math.tan(this.fov / 2);
        return {
            eye,
            axes: [...right, ...up, ...forward],
            slopes: [slope * this.aspect, slope],
            depths: [Math.max(Math.min(far / 2000, this.reach / 20), far / 1e6), far],
        };
    }

    /**
     * Where a point is in the picture, as `through` counts; null behind the camera.
     * @param {Vector} point
     */
    project(point) {
        const { right, up, forward } = this.axes();
        const arm = plus(point, this.position, -1);
        const height = dot(arm, forward) * Math.tan(this.fov / 2);
        return height > 0 ? { x: dot(arm, right) / (height * this.aspect), y: dot(arm, up) / height } : null;
    }
}

/**
 * @param {Vector} a
 * @param {Vector} b
 */
export function distance(a, b) {
    return Math.hypot(...plus(a, b, -1));
}

/** @param {[Vector, Vector]} bounds */
export function diagonal([low, high]) {
    return distance(low, high);
}
