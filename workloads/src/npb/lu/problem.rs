//! The classes, and the results that they must give.

use crate::npb::Class;

#[derive(Clone, Copy)]
pub(super) struct Problem {
    /// Points along an edge of the cube.
    pub(super) side: usize,
    pub(super) steps: usize,
    pub(super) time_step: f64,
    pub(super) residual_norms: [f64; 5],
    pub(super) error_norms: [f64; 5],
    pub(super) surface_integral: f64,
}

impl From<Class> for Problem {
    #[allow(clippy::excessive_precision, reason = "the digits are as published")]
    fn from(class: Class) -> Self {
        match class {
            Class::S => Self {
                side: 12,
                steps: 50,
                time_step: 0.50,
                residual_norms: [
                    0.016196343210976702,
                    0.0021976745164821318,
                    0.0015179927653399185,
                    0.0015029584435994323,
                    0.034264073155896461,
                ],
                error_norms: [
                    0.00064223319957960924,
                    0.000084144342047347926,
                    0.000058588269616485186,
                    0.000058474222595157350,
                    0.0013103347914111294,
                ],
                surface_integral: 7.8418928865937083,
            },
            Class::W => Self {
                side: 33,
                steps: 300,
                time_step: 0.0015,
                residual_norms: [
                    12.36511638192,
                    1.317228477799,
                    2.550120713095,
                    2.326187750252,
                    28.26799444189,
                ],
                error_norms: [
                    0.4867877144216,
                    0.05064652880982,
                    0.09281818101960,
                    0.08570126542733,
                    1.084277417792,
                ],
                surface_integral: 11.61399311023,
            },
            Class::A => Self {
                side: 64,
                steps: 250,
                time_step: 2.0,
                residual_norms: [
                    779.02107606689367,
                    63.402765259692870,
                    194.99249727292479,
                    178.45301160418537,
                    1838.4760349464247,
                ],
                error_norms: [
                    29.964085685471943,
                    2.8194576365003349,
                    7.3473412698774742,
                    6.7139225687777051,
                    70.715315688392578,
                ],
                surface_integral: 26.030925604886277,
            },
            Class::B => Self {
                side: 102,
                steps: 250,
                time_step: 2.0,
                residual_norms: [
                    3553.2672969982736,
                    262.14750795310692,
                    883.33721850952190,
                    778.12774739425265,
                    7308.7969592545314,
                ],
                error_norms: [
                    114.01176380212709,
                    8.1098963655421574,
                    28.480597317698308,
                    25.905394567832939,
                    260.54907504857413,
                ],
                surface_integral: 47.887162703308227,
            },
            Class::C => Self {
                side: 162,
                steps: 250,
                time_step: 2.0,
                residual_norms: [
                    10376.6980323537846,
                    892.212458801008552,
                    2562.38814582660871,
                    2191.94343857831427,
                    17807.8057261061185,
                ],
                error_norms: [
                    215.986399716949279,
                    15.5789559239863600,
                    54.1318863077207766,
                    48.2262643154045421,
                    455.902910043250358,
                ],
                surface_integral: 66.6404553572181300,
            },
            Class::R => Self {
                side: 25,
                steps: 150,
                time_step: 0.0015,
                residual_norms: [
                    91.386110519331,
                    9.6785641161120,
                    21.771865094904,
                    19.822139378142,
                    214.20362015095,
                ],
                error_norms: [
                    3.5885657003555,
                    0.37780887432844,
                    0.80940048353089,
                    0.73887260161787,
                    8.2590380491873,
                ],
                surface_integral: 14.654517884969,
            },
        }
    }
}
