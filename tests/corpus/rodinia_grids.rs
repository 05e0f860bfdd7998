//! Stencils and dynamic programming.

use crate::Run;

/// The cells to the north, south, west and east. On the border a cell stands in for a missing one.
fn around(cell: usize, cols: usize, cells: usize) -> [usize; 4] {
    let col = cell % cols;
    [
        cell.checked_sub(cols).unwrap_or(cell),
        if cell + cols < cells { cell + cols } else { cell },
        if col > 0 { cell - 1 } else { cell },
        if col + 1 < cols { cell + 1 } else { cell },
    ]
}

#[test]
fn pathfinder() {
    for run in ["rodinia/pathfinder", "rodinia/pathfinder_baseline"].map(Run::of) {
        let mut cost = run.integers("cost");
        for row in run.integers("wall").chunks(150) {
            let cheapest = |col: usize| *cost[col.saturating_sub(1)..150.min(col + 2)].iter().min().unwrap();
            cost = (0..150).map(|col| row[col] + cheapest(col)).collect();
        }
        run.gives("cost", cost);
    }
}

#[test]
fn hotspot() {
    for run in ["rodinia/hotspot", "rodinia/hotspot_baseline"].map(Run::of) {
        let (power, mut heat) = (run.floats("power"), run.floats("temperature"));
        for _ in 0..2 {
            let next = |cell: usize| {
                let [north, south, west, east] =
                    around(cell, 600, 4800).map(|other| heat[other] - heat[cell]);
                let flow =
                    power[cell] + 0.15 * (north + south) + 0.2 * (west + east) + 0.01 * (80.0 - heat[cell]);
                heat[cell] + 0.5 * flow
            };
            heat = (0..4800).map(next).collect();
        }
        run.gives_about("temperature", heat);
    }
}

#[test]
fn srad() {
    for run in ["rodinia/srad", "rodinia/srad_baseline"].map(Run::of) {
        let image = run.floats("image");
        let mean = image.iter().sum::<f64>() / 3072.0;
        let speckle = image.iter().map(|pixel| (pixel / mean - 1.0).powi(2)).sum::<f64>() / 3072.0;
        let coefficient = |cell: usize| {
            let slopes = around(cell, 512, 3072).map(|other| image[other] / image[cell] - 1.0);
            let laplacian: f64 = slopes.iter().sum();
            let local = (crate::dot(&slopes, &slopes) / 2.0 - laplacian.powi(2) / 16.0)
                / (1.0 + laplacian / 4.0).powi(2);
            (1.0 / (1.0 + (local - speckle) / (speckle * (1.0 + speckle)))).clamp(0.0, 1.0)
        };
        // A flow between two pixels takes the coefficient of the later one.
        let smoothed = |cell: usize| {
            let flows = around(cell, 512, 3072)
                .map(|other| coefficient(cell.max(other)) * (image[other] - image[cell]));
            image[cell] + 0.5 / 4.0 * flows.iter().sum::<f64>()
        };
        run.gives_about("speckle", [speckle]);
        run.gives_about("smoothed", (0..3072).map(smoothed));
    }
}

#[test]
fn needleman_wunsch() {
    let run = Run::of("rodinia/nw");
    let (down, across) = (run.integers("down"), run.integers("across"));
    let mut scores = [[0; 51]; 38];
    for (row, col) in (0..38).flat_map(|row| (0..51).map(move |col| (row, col))) {
        scores[row][col] = if row == 0 || col == 0 {
            -3 * (row + col) as i64
        } else {
            let similarity = [5, -4, -1, -4][down[row - 1].abs_diff(across[col - 1]) as usize];
            (scores[row - 1][col - 1] + similarity).max(scores[row - 1][col].max(scores[row][col - 1]) - 3)
        };
    }
    run.gives("scores", scores.concat());
}

#[test]
fn sobel() {
    for run in ["sobel/sobel_baseline", "sobel/sobel_unrolled", "sobel/sobel_vectorized"].map(Run::of) {
        let image = run.integers("image");
        let luma = |rgb: i64| (77 * (rgb / 65536) + 150 * (rgb / 256 % 256) + 29 * (rgb % 256) + 128) / 256;
        let strength = |pixel: usize| {
            let at =
                |up: usize, left: usize| pixel.checked_sub(up * 128 + left).map_or(0, |at| luma(image[at]));
            let horizontal = at(0, 0) + 2 * at(1, 0) + at(2, 0) - at(0, 2) - 2 * at(1, 2) - at(2, 2);
            let vertical = at(0, 0) + 2 * at(0, 1) + at(0, 2) - at(2, 0) - 2 * at(2, 1) - at(2, 2);
            (horizontal.abs() + vertical.abs()).min(255)
        };
        run.gives("edges", (0..1536).map(strength));
    }
}
