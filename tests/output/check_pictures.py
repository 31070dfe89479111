"""Compares what pictures.lua drew with its geometry."""
import itertools
import unittest

from readers import np, read_png, run


def is_material(pixels):
    """The material is blue; background, floor and outline are nearly grey."""
    return pixels[..., 2] - pixels[..., 0] > 40


def box_means(count, pixels):
    """The matrix that averages `count` cells over `pixels` equal intervals."""
    edges, cells = np.linspace(0, count, pixels + 1)[:, None], np.arange(count)
    return np.clip(np.minimum(edges[1:], cells + 1) - np.maximum(edges[:-1], cells), 0, 1) * pixels / count


def distances_from_rays(shape, size, azimuth, elevation, point):
    """For each pixel, how far its ray passes from `point`. The eye is 3 diagonals from the box's centre."""
    a, e = np.radians([azimuth, elevation])
    back = np.array([np.cos(a) * np.cos(e), np.sin(a) * np.cos(e), np.sin(e)])
    right = np.array([-np.sin(a), np.cos(a), 0])
    axes = np.array([right, np.cross(back, right), -back])
    eye = np.divide(size, 2) + 3 * np.linalg.norm(size) * back
    corners = (np.array(list(itertools.product(*((0, side) for side in size)))) - eye) @ axes.T
    seen = corners[:, :2] / corners[:, 2:]
    middle, pixel = (seen.min(0) + seen.max(0)) / 2, np.ptp(seen[:, 0]) / (0.94 * shape[1])
    x, y = np.meshgrid(*(middle[i] + pixel * (np.arange(n) + 0.5 - n / 2) for i, n in enumerate(shape[1::-1])))
    rays = np.stack([x, y, np.ones_like(x)], axis=-1)
    return np.linalg.norm(np.cross(rays, axes @ (point - eye)), axis=-1) / np.linalg.norm(rays, axis=-1)


class Maps(unittest.TestCase):
    def check(self, name, density):
        pixels = read_png(name)
        self.assertEqual(pixels.shape, (*np.shape(density), 1))
        np.testing.assert_allclose(pixels[..., 0], 255 * (1 - np.array(density)), rtol=0, atol=0.501)

    def test_y_is_up_and_cells_keep_their_aspect(self):
        x, y = np.meshgrid((np.arange(40) // 10 + 0.5) / 2, np.arange(60) // 20 + 0.5)
        self.check("ramp.png", x / 8 + y / 4)

    def test_the_first_index_of_a_plain_array_is_x(self):
        self.check("plain.png", [[0, 0.4, 0.8], [0.2, 0.6, 1]])

    def test_a_pixel_is_the_mean_of_its_cells(self):
        density = np.floor(np.outer(np.arange(403) + 0.5, np.arange(601) + 0.5)) % 5 / 4
        self.check("averaged.png", box_means(403, 25) @ density @ box_means(601, 37).T)

    def test_the_height_is_limited(self):
        self.check("tall.png", np.ones((8192, 2)))


class Views(unittest.TestCase):
    def check_ball(self, name, azimuth, elevation, radius):
        pixels = read_png(name)
        self.assertEqual(pixels.shape[1:], (240, 3))
        distances = distances_from_rays(pixels.shape, (2, 1, 1), azimuth, elevation, np.array([1.5, 0.6, 0.62]))
        material, slack = is_material(pixels), 0.015  # a pixel and a half
        self.assertFalse(material[distances > radius + slack].any())
        self.assertGreater(material[distances < radius - slack].mean(), 0.95)  # the outline crosses it
        self.assertGreater(len(np.unique(pixels[material][:, 2])), 40, "the ball is not shaded")

    def test_a_ball_is_where_it_should_be(self):
        self.check_ball("ball.png", -60, 25, 0.3)

    def test_level_and_viewpoint(self):
        self.check_ball("small_ball.png", 140, -30, 0.2)

    def test_material_is_closed_at_the_boundary(self):
        material = is_material(read_png("solid.png"))
        self.assertGreater(material.mean(), 0.5)
        self.assertTrue(material[material.shape[0] // 2, 15:-15].mean() > 0.95)

    def test_an_empty_box_has_its_outline(self):
        pixels = read_png("empty.png")
        self.assertFalse(is_material(pixels).any())
        self.assertTrue(0.01 < (pixels[..., 0] < 240).mean() < 0.2)

    def test_averaging_keeps_the_shape(self):
        for name in "bar.png", "long_bar.png":
            material = is_material(read_png(name))
            columns = np.flatnonzero(material[material.shape[0] // 2])
            np.testing.assert_allclose(columns[[0, -1]], [6, 6 + 188 / 3], atol=2)
        material = is_material(read_png("high_bar.png"))
        self.assertAlmostEqual(material[:, 100].sum(), 188 / 15 * 10 / 3, delta=2)

    def test_members_of_one_cell_are_kept(self):
        pixels = read_png("rods.png")
        for row in pixels[10:-10]:
            tinted = row[:, 2] - row[:, 0] > 10
            self.assertEqual(np.count_nonzero(tinted[12:-12] & ~tinted[11:-13]), 9)

    def test_a_wall_at_or_above_the_level_has_no_holes(self):
        shape = read_png("wall1.png").shape
        points = [np.array([x, 10.5, z]) for x in range(2, 19, 2) for z in range(2, 19, 2)]
        distances = np.min([distances_from_rays(shape, (20, 20, 20), -58, 24, point) for point in points], axis=0)
        for case in range(1, 9):
            with self.subTest(case):
                material = is_material(read_png(f"wall{case}.png"))
                self.assertGreater(material[distances < 1].mean(), 0.95)  # the outline crosses it
                self.assertFalse(material[distances > 4].any())

    def test_averaging_keeps_a_density_at_the_level(self):
        for dtype in "f32", "f64":
            np.testing.assert_array_equal(is_material(read_png(f"at_level_{dtype}.png")),
                                          is_material(read_png("solid.png")))


run()
