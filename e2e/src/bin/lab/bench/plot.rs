//! Cost against fleet size, as an SVG of three panels.

use super::scale::Point;

const WIDTH: f64 = 230.0;
const HEIGHT: f64 = 170.0;
const TOP: f64 = 40.0;

type Measure = fn(&Point) -> f64;

pub fn draw(points: &[Point]) -> String {
    let panels: [(&str, Measure); 3] = [
        ("Seconds until all are patched", |point| point.seconds),
        ("The operator's CPU seconds", |point| point.cpu_seconds),
        ("The operator's peak memory, MiB", |point| point.peak_memory),
    ];
    let mut lines = vec![
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 900 270" font-family="sans-serif" font-size="11" text-anchor="middle">"#.into(),
        r#"<rect width="900" height="270" fill="white"/>"#.into(),
        r#"<text x="450" y="258">Applications, each updated once, with proof</text>"#.into(),
    ];
    for ((title, measure), left) in panels.into_iter().zip([35.0, 335.0, 635.0]) {
        let highest = points.iter().map(measure).fold(0.0, f64::max);
        let (x, bottom) = (|size: usize| left + WIDTH * size as f64 / 5000.0, TOP + HEIGHT);
        let y = |point: &Point| bottom - HEIGHT * measure(point) / highest;
        lines.push(format!(r#"<text x="{}" y="18" font-weight="bold">{title}</text>"#, left + WIDTH / 2.0));
        lines.push(format!(r#"<path d="M{left} {TOP}V{bottom}h{WIDTH}" fill="none" stroke="gray"/>"#));
        for size in [0, 1000, 2000, 3000, 4000, 5000] {
            lines.push(format!(r#"<text x="{}" y="{}">{size}</text>"#, x(size), bottom + 26.0));
        }
        let corners: String =
            points.iter().map(|point| format!("{:.0},{:.0} ", x(point.size), y(point))).collect();
        lines.push(format!(r#"<polyline points="{}" fill="none" stroke="steelblue"/>"#, corners.trim()));
        for point in points {
            let (x, y, value) = (x(point.size), y(point), measure(point));
            lines.push(format!(r#"<g fill="steelblue"><circle cx="{x:.0}" cy="{y:.0}" r="3"/><text x="{x:.0}" y="{:.0}">{value:.0}</text></g>"#, y - 7.0));
        }
    }
    lines.join("\n") + "\n</svg>\n"
}
