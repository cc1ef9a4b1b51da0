"""The grid of robustness curves."""

import math

from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from teeter.common.plots import inline_svg, plot_style
from teeter.training.evaluation.assessment import Assessment

COLUMNS = 4
ROW_INCHES = 1.55


def draw_curves(assessment: Assessment, colours: dict[str, str]) -> Markup:
    """Each policy's training range is shaded in its own strip of the background."""
    course, everyone = assessment.course, assessment.everyone
    names, usual = course.scope.curves, course.ranges("usual")
    trained = [(found.contender.trained_ranges, colours[found.contender.name]) for found in everyone]
    strips = [(ranges, colour) for ranges, colour in trained if ranges]
    rows = math.ceil(len(names) / COLUMNS)
    with plot_style():
        figure = Figure(figsize=(10, ROW_INCHES * rows))
        figure.subplots_adjust(0.05, 0.2 / rows, 0.99, 1 - 0.2 / rows, wspace=0.1, hspace=0.55)
        for index, name in enumerate(names):
            axes = figure.add_subplot(rows, COLUMNS, index + 1)
            axes.set(ylim=(-10, 106), yticks=[0, 50, 100])
            axes.set_title(name, y=1, pad=3, fontsize=9)
            axes.set_yticklabels(["0", "50%", "100%"] if index % COLUMNS == 0 else [])
            axes.xaxis.set_major_locator(MaxNLocator(4))
            for strip, (ranges, colour) in enumerate(strips):
                low, high = strip / len(strips), (strip + 1) / len(strips)
                axes.axvspan(*ranges[name], low, high, facecolor=(colour, 0.14), edgecolor=(colour, 0.4))
            if name in usual:
                axes.plot(usual[name], [-7, -7], color="black", linewidth=3, solid_capstyle="butt")
            for order, found in enumerate(everyone):
                curve, colour = found.curves[index], colours[found.contender.name]
                values, error = curve.values[name], curve.speed_error_m_s / course.robot.control.max_speed_m_s
                width = 1.2 + 1.2 * (len(everyone) - 1 - order) / len(everyone)  # equal lines all show
                axes.plot(values, 100 * curve.upright / curve.trials, ".-", color=colour, linewidth=width)
                axes.plot(values, 100 * error, ":", color=colour, linewidth=1.2)
        return inline_svg(figure)
