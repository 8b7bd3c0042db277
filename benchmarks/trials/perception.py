"""The kernels against exact convolution, and quality on good and spoiled frames."""

import io

import click
import numpy as np
import PIL.Image
from scipy import ndimage
from scipy.cluster.vq import kmeans2

from benchmarks.exact_perception import agreement, exact_responses
from benchmarks.harness import DATA
from postcard.science.perception import DEFAULT, PAPER, Perceiver, sample_responses
from postcard.science.view import View

SOURCES = {
    "Mars, 256×256": "traverses/gale-*/frames/*.jpg",
    "drone, 640×480": "traverses/drone-fields/frames/*.jpg",
    "Alps, about 1024×768": "skylines/alps/*.jpg",
}


def spoilers(random):
    def noisy(image, deviation):
        return image + random.normal(0, deviation, image.shape)

    def shadowed(image):
        return image * np.where(np.arange(image.shape[1]) < 0.6 * image.shape[1], 0.25, 1)

    return {
        "as taken": lambda image: image,
        "60% in shadow": shadowed,
        "dark noise": lambda image: noisy(0.02 * image, 2),
        "saturated": lambda image: image * 255 / np.quantile(image[len(image) // 2 :], 0.1),
        "blur, σ 2 px": lambda image: ndimage.gaussian_filter(image, 2),
        "blur, σ 3 px": lambda image: ndimage.gaussian_filter(image, 3),
        "motion, 15 px": lambda image: ndimage.uniform_filter1d(image, 15),
        "blur, σ 4 px, then noise of 2 levels": lambda image: noisy(
            ndimage.gaussian_filter(image, 4), 2
        ),
    }


def through_jpeg(image):
    file = io.BytesIO()
    PIL.Image.fromarray(np.rint(image).clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    return np.asarray(PIL.Image.open(file))


def read(pattern, count):
    paths = np.random.default_rng(0).permutation(sorted(DATA.glob(pattern)))[:count]
    return [np.asarray(PIL.Image.open(path).convert("L")) for path in paths]


def report_agreement(name, frames):
    for label, recipe, count in (("paper", PAPER, 32), ("default", DEFAULT, 128)):
        samples = np.vstack([sample_responses(grey, recipe, View(), 1000, 0) for grey in frames])
        textons = kmeans2(samples, count, minit="++", seed=0)[0]
        perceiver = Perceiver(recipe, textons, View())
        exact = (exact_responses(grey[len(grey) // 2 :], recipe.log_intensity) for grey in frames)
        pairs = zip(frames, exact, strict=True)
        same, distance = np.transpose([agreement(perceiver, textons, *pair) for pair in pairs])
        print(
            f"{name}, {len(frames)} frames, {label}, {count} textons: same texton {same.mean():.1%}"
            f" (worst {same.min():.1%}), L1 {distance.mean():.3f} (worst {distance.max():.3f})"
        )


def report_quality(name, frames):
    perceiver = Perceiver(DEFAULT, np.zeros((1, 8)), View())
    for label, spoil in spoilers(np.random.default_rng(0)).items():
        quality = [perceiver.measure(through_jpeg(spoil(grey * 1.0))).quality for grey in frames]
        low, median, high = np.quantile(quality, [0.05, 0.5, 0.95])
        print(f"{name}, {label}: quality {median:.2f} ({low:.2f} to {high:.2f})")


@click.command()
@click.option("--frames", default=40, show_default=True, help="Of Mars; a quarter of the others.")
def main(frames):
    for index, (name, pattern) in enumerate(SOURCES.items()):
        greys = read(pattern, max(1, frames // 4) if index else frames)
        report_agreement(name, greys)
        report_quality(name, greys)


if __name__ == "__main__":
    main()
