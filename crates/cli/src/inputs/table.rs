//! Instances as a spreadsheet saves them: a port a column, and an instance a row.

use oxtorus_circuit::{Value, ValueError, quoted};

use super::Given;
use super::rows::{Row, Rows};
use super::source::Source;
use crate::failure::{Failure, Result, refuse};
use crate::ports::{Port, Ports, listed};

const DELIMITERS: [u8; 3] = *b",;\t";
/// The header is looked for among this many rows that are not empty.
const HEADER_SEARCH: usize = 100;
/// A spreadsheet keeps whole numbers of this many digits exactly.
const EXACT_DIGITS: usize = 15;

/// What a column's header says it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Column {
    Port(usize),
    /// The header starts with `#`.
    Notes,
    Unnamed,
}

pub fn read(source: &Source, ports: &Ports, each: &mut dyn FnMut(Given) -> Result) -> Result {
    let (delimiter, header) = find_header(source, ports)?;
    let columns = columns(&header, ports)?;
    let mut rows = Rows::new(source.text()?, delimiter);
    while let Some(row) = rows.next_row()? {
        let is_comment = row.cells[0].starts_with("# ") && columns[0] != Column::Notes;
        // Files that were joined repeat their header. Ports may be named by numbers, though.
        let is_header = row.cells == header.cells && !is_numeric(&row);
        if row.number > header.number && !is_comment && !is_header {
            each(instance(&row, &columns, ports)?)?;
        } else if row.number < header.number && row.cells.len() == columns.len() && is_numeric(&row)
        {
            refuse!(
                "row {} has values, but the header only follows in row {}",
                row.number,
                header.number
            );
        }
    }
    Ok(())
}

fn columns(header: &Row, ports: &Ports) -> Result<Vec<Column>> {
    let mut seen = vec![false; ports.len()];
    let mut column = |name: &str| match ports.index(name) {
        Ok(index) => ports.claim(&mut seen, index).map(|()| Column::Port(index)),
        Err(_) if name.is_empty() => Ok(Column::Unnamed),
        Err(_) if name.starts_with('#') => Ok(Column::Notes),
        Err(Failure::Input(unknown)) => {
            refuse!("{unknown} (to skip a column, start its name with #)")
        }
        Err(other) => Err(other),
    };
    let named = header.cells.iter().enumerate();
    named.map(|(i, name)| column(name).map_err(|failure| failure.at(place(header, i)))).collect()
}

/// The delimiter and the first row that name the most ports. Whatever is above that row is a title.
fn find_header(source: &Source, ports: &Ports) -> Result<(u8, Row)> {
    let mut best: Option<((usize, bool), u8, Row)> = None;
    for delimiter in DELIMITERS {
        let mut rows = Rows::new(source.text()?, delimiter);
        for _ in 0..HEADER_SEARCH {
            // Quotes may not pair up under the wrong delimiter.
            let Ok(Some(row)) = rows.next_row() else { break };
            let named = row.cells.iter().filter(|cell| ports.find(cell).is_some()).count();
            // A title may mention every port too, but among other words.
            let words = row.cells.iter().filter(|cell| !cell.is_empty() && !cell.starts_with('#'));
            let score = (named, named > 0 && words.count() == named && !is_numeric(&row));
            if best.as_ref().is_none_or(|(most, ..)| score > *most) {
                best = Some((score, delimiter, row));
            }
        }
    }
    match best {
        None => refuse!("the file is empty, or starts with a quote that is never closed"),
        Some(_) if ports.is_empty() => refuse!("the circuit has no input ports"),
        Some(((0, _), _, first)) => refuse!(
            "expected a header that names ports ({}) between commas, semicolons or tabs, found {}",
            listed(ports.iter(), "or"),
            quoted(&first.cells.join(","))
        ),
        Some((_, delimiter, header)) => Ok((delimiter, header)),
    }
}

fn is_numeric(row: &Row) -> bool {
    row.cells
        .iter()
        .all(|cell| cell.is_empty() || Value::parse(cell, 1) != Err(ValueError::NotANumber))
}

fn instance(row: &Row, columns: &[Column], ports: &Ports) -> Result<Given> {
    let mut given = Vec::with_capacity(columns.len());
    for column in 0..columns.len().max(row.cells.len()) {
        let cell = row.cells.get(column).map_or("", String::as_str);
        let entry = match (*columns.get(column).unwrap_or(&Column::Unnamed), cell) {
            (Column::Notes, _) | (Column::Unnamed, "") => continue,
            (Column::Unnamed, _) => {
                Err(Failure::Input(format!("{} is in a column with no header", quoted(cell))))
            }
            (Column::Port(index), "") => {
                Err(Failure::Input(format!("no value for port {}", quoted(&ports[index].name))))
            }
            (Column::Port(index), _) => parse_cell(&ports[index], cell).map(|value| (index, value)),
        };
        given.push(entry.map_err(|failure| failure.at(place(row, column)))?);
    }
    Ok(given)
}

fn place(row: &Row, column: usize) -> String {
    format!("row {}, column {}", row.number, column + 1)
}

/// Takes a value, and also the forms that other programs give a whole number without changing it.
pub fn parse_cell(port: &Port, cell: &str) -> Result<Value> {
    // Both keep a spreadsheet from reading a cell as a number.
    let as_formula = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"'));
    let cell = as_formula.or(cell.strip_prefix('\'')).unwrap_or(cell);
    port.parse(match cell.split_once(['.', ',']) {
        // Three zeros could be a thousand.
        Some((whole, "0" | "00"))
            if whole.len() <= EXACT_DIGITS && whole.parse::<i64>().is_ok() =>
        {
            whole
        }
        _ if port.width == 1 && cell.eq_ignore_ascii_case("true") => "1",
        _ if port.width == 1 && cell.eq_ignore_ascii_case("false") => "0",
        _ => cell,
    })
}
