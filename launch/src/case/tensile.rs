//! The marks that Tensile gives a configuration for what it holds.

use std::collections::BTreeSet;

use crate::base::error::Mistake;
use crate::base::text;
use crate::base::yaml::{Node, Value};

/// Name, letter code and the libraries' two enum names, in the order of the indices.
const DATA_TYPES: [[&str; 4]; 14] = [
    ["single", "S", "Float", "tensileDataTypeFloat"],
    ["double", "D", "Double", "tensileDataTypeDouble"],
    ["complexSingle", "C", "ComplexFloat", "tensileDataTypeComplexFloat"],
    ["complexDouble", "Z", "ComplexDouble", "tensileDataTypeComplexDouble"],
    ["half", "H", "Half", "tensileDataTypeHalf"],
    ["int8x4", "4xi8", "Int8x4", "tensileDataTypeInt8x4"],
    ["int32", "I", "Int32", "tensileDataTypeInt32"],
    ["bfloat16", "B", "BFloat16", "tensileDataTypeBFloat16"],
    ["int8", "I8", "Int8", "tensileDataTypeInt8"],
    ["xfloat32", "X", "XFloat32", "tensileDataTypeXFloat32"],
    ["float8", "F8", "Float8", "tensileDataTypeF8"],
    ["bfloat8", "B8", "BFloat8", "tensileDataTypeB8"],
    ["float8Bfloat8", "F8B8", "Float8BFloat8", "tensileDataTypeF8B8"],
    ["bfloat8Float8", "B8F8", "BFloat8Float8", "tensileDataTypeB8F8"],
];

pub(super) fn data_types() -> [&'static str; 14] {
    DATA_TYPES.map(|names| names[0])
}

/// Tensile keeps files that are no tests under these names. Only the path inside the tree counts,
/// so that it does not matter where the tree lies.
pub(super) fn is_passed_over(name: &str) -> bool {
    let directory = name.rsplit_once('/').map_or("", |(directory, _)| directory);
    directory.contains("logic_yaml") || name.contains("test_data") || !name.ends_with(".yaml")
}

pub(super) fn is_configuration(root: &Node) -> bool {
    ["BenchmarkProblems", "GlobalParameters", "TestParameters"]
        .iter()
        .any(|key| root.get(key).is_some())
}

pub(super) fn listed_marks(root: &Node) -> Result<Vec<String>, Mistake> {
    let marks = root.get("TestParameters").and_then(|parameters| parameters.get("marks"));
    marks.map_or(Ok(Vec::new()), Node::strings)
}

pub(super) fn marks(root: &Node) -> Result<BTreeSet<String>, Mistake> {
    let mut marks: BTreeSet<String> = listed_marks(root)?.into_iter().collect();
    let to_validate = root.get("GlobalParameters").and_then(|all| all.get("NumElementsToValidate"));
    let to_validate = to_validate.and_then(number);
    marks.extend((to_validate != Some(0.0)).then(|| "validate".to_owned()));
    marks.extend((to_validate == Some(-1.0)).then(|| "validateAll".to_owned()));
    add_languages(root, false, &mut marks);
    for group in root.required("BenchmarkProblems")?.items() {
        let problem =
            group.items().first().ok_or_else(|| group.mistake("this problem is empty"))?;
        marks.insert(data_type(problem.required("DataType")?)?.to_owned());
        marks.insert(problem.required("OperationType")?.string()?);
    }
    Ok(marks)
}

/// The value that Python would compare with a number, for which false is 0.
fn number(node: &Node) -> Option<f64> {
    let Value::Text { text, quoted: false } = &node.value else { return None };
    let digits = text.replace('_', "");
    let hexadecimal = || i64::from_str_radix(&digits.replacen("0x", "", 1), 16).ok();
    let hexadecimal = || hexadecimal().filter(|_| digits.contains("0x")).map(|value| value as f64);
    let decimal = digits.parse().ok().filter(|value: &f64| value.is_finite());
    decimal.or_else(hexadecimal).or_else(|| node.flag().ok().map(f64::from))
}

fn add_languages(node: &Node, below_language: bool, marks: &mut BTreeSet<String>) {
    match &node.value {
        Value::Text { text, .. } if below_language && number(node).is_none() => {
            marks.insert(text.clone());
        }
        Value::List(items) => {
            items.iter().for_each(|item| add_languages(item, below_language, marks))
        }
        Value::Map(entries) => {
            for (key, value) in entries {
                let named = key.as_text().is_some_and(|key| key.contains("KernelLanguage"));
                add_languages(value, below_language || named, marks);
            }
        }
        _ => {}
    }
}

fn data_type(node: &Node) -> Result<&'static str, Mistake> {
    let word = node.text()?;
    let by_index = word.parse().ok().and_then(|index: usize| DATA_TYPES.get(index));
    let is_called = |names: &&[&str; 4]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
    let found = by_index.or(DATA_TYPES.iter().find(is_called));
    found
        .map(|names| names[0])
        .ok_or_else(|| node.mistake(text::unknown("data type", word, data_types())))
}
