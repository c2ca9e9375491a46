// Each core owns a square of the floor and the sphere on it. A ray is a message, which goes from square to square.
#if ON_READER
constexpr uint32_t kScratch = 0, kPixel = 1;
constexpr int kAcross = 8, kDeep = 6;
constexpr float kNever = 1e9F, kNearest = 1e-3F, kAmbient = 0.25F;

struct Vector {
    float x, y, z;

    Vector operator+(Vector b) const { return {x + b.x, y + b.y, z + b.z}; }
    Vector operator-(Vector b) const { return {x - b.x, y - b.y, z - b.z}; }
    Vector operator*(float by) const { return {x * by, y * by, z * by}; }
    float dot(Vector b) const { return x * b.x + y * b.y + z * b.z; }
};

constexpr Vector kEye{4.139F, 2.617F, -3.0F}, kLight{-0.48F, 0.8F, -0.36F};

struct Sphere {
    Vector centre, colour;
    float radius, is_mirror;
};

struct Ray {
    Vector from, to, colour;
    float light;  // a ray towards the light brings so much if it gets there
    uint32_t pixel, bounces;
    bool seeks_light;
};

// The cores have no floating-point unit.
static float square_root(float x) {
    float root = __builtin_bit_cast(float, (__builtin_bit_cast(uint32_t, x) >> 1) + 0x1FBD1DF5);
    for (int n = 0; n < 3; ++n) root = 0.5F * (root + x / root);
    return root;
}

static float distance_to(const Sphere& sphere, const Ray& ray) {
    const Vector offset = sphere.centre - ray.from;
    const float along = offset.dot(ray.to);
    const float inside = sphere.radius * sphere.radius - offset.dot(offset) + along * along;
    const float distance = inside > 0 && along > 0 ? along - square_root(inside) : kNever;
    return distance > kNearest ? distance : kNever;
}

static float distance_to_edge(int square, float from, float to) {
    return to == 0 ? kNever : (float(square + (to > 0)) - from) / to;
}

// The arguments: the spheres, the picture, its width and its height.
static void paint(const Command& command, const Ray& ray, bool is_lit) {
    const Vector sky = Vector{0.75F, 0.85F, 1} - Vector{0.5F, 0.4F, 0.1F} * (ray.to.y < 0 ? -ray.to.y : ray.to.y);
    const Vector colour = (ray.seeks_light ? ray.colour * (kAmbient + (is_lit ? ray.light : 0)) : sky) * 255;
    const uint32_t width = command[2], offset = ray.pixel % width * 4, word = get_write_ptr(kPixel) + offset % 16;
    *reinterpret_cast<volatile uint32_t*>(word) = int(colour.x) | int(colour.y) << 8 | int(colour.z) << 16;
    noc_async_write(word, page_address(command[1], ray.pixel / width, 4 * width) + offset, 4);
    write_barrier();
}

static void turn_to_light(Ray& ray, Vector at, Vector normal, Vector colour) {
    const float facing = normal.dot(kLight);
    ray = {at, kLight, colour, facing > 0 ? facing * (1 - kAmbient) : 0, ray.pixel, 0, true};
}

/// The rank that gets the ray next, or -1 once it is painted.
static int trace(const Command& command, const Sphere& sphere, Ray& ray) {
    int x = command.rank % kAcross, z = command.rank / kAcross;
    for (;;) {
        const float hit = distance_to(sphere, ray), floor = ray.to.y < 0 ? -ray.from.y / ray.to.y : kNever;
        const float side = distance_to_edge(x, ray.from.x, ray.to.x), end = distance_to_edge(z, ray.from.z, ray.to.z);
        if (hit < kNever && ray.seeks_light) return paint(command, ray, false), -1;
        if (hit < kNever) {
            const Vector at = ray.from + ray.to * hit, normal = (at - sphere.centre) * (1 / sphere.radius);
            if (sphere.is_mirror == 0 || ray.bounces++ != 0) {
                turn_to_light(ray, at, normal, sphere.colour);
            } else {
                ray.from = at;
                ray.to = ray.to - normal * (2 * normal.dot(ray.to));
            }
        } else if (floor < side && floor < end) {
            turn_to_light(ray, ray.from + ray.to * floor, {0, 1, 0}, Vector{1, 1, 1} * ((x + z) % 2 ? 0.9F : 0.6F));
        } else {
            side < end ? x += ray.to.x > 0 ? 1 : -1 : z += ray.to.z > 0 ? 1 : -1;
            if (x >= 0 && x < kAcross && z >= 0 && z < kDeep) return z * kAcross + x;
            return paint(command, ray, true), -1;
        }
    }
}

HANDLER(render) {
    const uint32_t width = command[2], height = command[3];
    fetch_pages(get_write_ptr(kScratch), kScratch, command[0], command.rank);
    read_barrier();
    const Sphere sphere = *reinterpret_cast<const Sphere*>(get_write_ptr(kScratch));

    Router<Ray> router(command);
    const Span share = command.split(width * height);
    for (uint32_t pixel = share.first; pixel < share.first + share.count; ++pixel) {
        const Vector to{(float(pixel % width) + 0.5F) / float(width) * 1.6F - 0.8F,
                        0.1F - (float(pixel / width) + 0.5F) / float(height), 1};
        const Ray ray{kEye, to * (1 / square_root(to.dot(to))), {}, 0, pixel, 0, false};
        const Vector entry = kEye - to * kEye.z;
        if (entry.y < 0 || entry.x < 0 || entry.x >= kAcross) {
            paint(command, ray, true);
        } else if (!router.send(int(entry.x), ray)) {
            fail(1);
        }
    }
    while (const uint32_t count = router.take()) {
        for (uint32_t n = 0; n < count; ++n) {
            const int next = trace(command, sphere, router[n]);
            next < 0 ? router.consume() : router.forward(next, router[n]);
        }
        add_to_result(count);
    }
}
#endif
