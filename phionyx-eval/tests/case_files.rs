//! Case files as people save them.

mod common;

use phionyx_eval::Rows;
use proptest::prelude::*;
use serde::Deserialize;
use testkit::Sandbox;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Ticket {
    user_text: String,
    amount: f64,
    urgent: Option<bool>,
}

fn read(name: &str, content: &(impl AsRef<[u8]> + ?Sized)) -> Result<Vec<(String, Ticket)>, String> {
    let sandbox = Sandbox::new();
    let rows =
        Rows::open::<Ticket>(&sandbox.write(name, content).path(name)).map_err(|error| error.to_string())?;
    Ok(rows.map(Result::unwrap).map(|row| (row.id.clone().unwrap(), row.decode().unwrap())).collect())
}

const CLEAN: &str = "id,user_text,amount,urgent\na,\"Late, again;\nhelp\",1.5,true\n007,12,2,\n";

#[test]
fn every_form_gives_the_same_cases() {
    let ticket = |text: &str, amount, urgent| Ticket { user_text: text.into(), amount, urgent };
    let expected = vec![
        ("a".to_owned(), ticket("Late, again;\nhelp", 1.5, Some(true))),
        ("007".into(), ticket("12", 2.0, None)),
    ];
    let objects = [
        r#"{"id":"a","user_text":"Late, again;\nhelp","amount":1.5,"urgent":true}"#,
        r#"{"ID":"007","User Text":"12","amount":2}"#,
    ];
    let separated =
        |separator: &str| CLEAN.replace(',', separator).replace(&format!("Late{separator}"), "Late,");
    for (name, text) in [
        ("t.csv", CLEAN.to_owned()),
        ("t.CSV", format!("\u{feff}{}", CLEAN.replace('\n', "\r\n"))),
        ("t.csv", separated(";")),
        ("t.csv", format!("sep=;\n{}", separated(";"))),
        ("t.csv", separated("\t")),
        ("t.tsv", separated("\t")),
        (
            "t.csv",
            CLEAN
                .replace("id,user_text,amount,urgent", "ID, User Text ,AMOUNT,Urgent,,")
                .replace("true", "TRUE"),
        ),
        ("t.csv", format!("Tickets, March 2027\n,,,\n\n{}\n,,,\n", CLEAN.replace("\n007", "\n\n,,,\n007"))),
        ("t.csv", CLEAN.replace("\n007", "\nid,user_text,amount,urgent\n007").trim_end().to_owned()),
        ("t.jsonl", format!("\u{feff}{}\r\n\r\n{}", objects[0], objects[1])),
        ("t.json", format!("\u{feff}[\n{},\n{}\n]\n", objects[0], objects[1])),
        ("t.json", objects.join("\n")),
    ] {
        assert_eq!(read(name, &text).as_ref(), Ok(&expected), "{text}");
    }
}

#[test]
fn a_table_inside_a_cell_is_not_the_header() {
    let text = "user_text,amount\nfirst,1\n\"It said:\n| id | user_text | amount | urgent |\n| 1 | a | 2 | true |\",2\n";
    assert_eq!(read("t.csv", text).unwrap().len(), 2);
}

#[test]
fn a_row_without_an_id_has_its_number() {
    let ids: Vec<_> =
        read("t.csv", "user_text,amount\nx,1\n\ny,2\n").unwrap().into_iter().map(|(id, _)| id).collect();
    assert_eq!(ids, ["1", "2"]);
}

#[test]
fn a_bad_file_is_refused_with_its_line_and_field() {
    let row = r#"{"user_text":"x","amount":1}"#;
    for (name, text, problem) in [
        ("t.csv", "id,user_text,amount\n", "t.csv: no cases"),
        ("t.csv", "", "t.csv: no cases"),
        ("t.json", "[]", "t.json: no cases"),
        ("t.jsonl", "\n", "t.jsonl: no cases"),
        ("t.csv", "user_text;amount\n\"x\ny\";1\n\nz;1,5\n", "t.csv:5: field `amount`"),
        ("t.csv", "user_text,amount\nLate, again,1\n", "t.csv:2: this row has more cells"),
        ("t.csv", "amount,user_text\n1,\"open\n2,x\n", "t.csv:2: a quote opens"),
        ("t.csv", "amount,user_text\n1,\"open\n2,\"x\"\n", "t.csv:2: a quote opens"),
        ("t.csv", "amount,Amount,user_text\n1,2,x\n", "t.csv:1: the column `Amount` appears twice"),
        ("t.csv", "id,user_text,amount\na,x,1\na,y,2\n", "t.csv:3: duplicate id `a`, first used on line 2"),
        ("t.jsonl", &format!("{row}\n\n{{\"amount\":1}}"), "t.jsonl:3: missing field `user_text`"),
        ("t.jsonl", &format!("{row}\n{{oops"), "t.jsonl:2: expected a key"),
        (
            "t.json",
            &format!("[\n{row},\n{{\"user_text\":\"x\",\"amount\":\"1\"}}]"),
            "t.json:3: field `amount`",
        ),
        ("t.xlsx", "PK", "save the cases as CSV"),
    ] {
        let error = read(name, text).unwrap_err();
        assert!(error.contains(problem), "{error}");
    }
    assert!(
        read("t.csv", b"user_text,amount\ncaf\xe9,1\n")
            .unwrap_err()
            .contains("t.csv:2: the text is not UTF-8")
    );
}

proptest! {
    #![proptest_config(common::seeded(150))]

    #[test]
    fn any_cell_survives_any_separator(cells in prop::collection::vec("[a-z,;\t|\" \n]{0,12}", 1..5), separator in "[,;\t|]") {
        let rows: String = cells.iter().map(|cell| format!("\"{}\"{separator}1\n", cell.replace('"', "\"\""))).collect();
        let read = read("t.csv", &format!("user_text{separator}amount\n{rows}")).unwrap();
        prop_assert_eq!(read.into_iter().map(|(_, ticket)| ticket.user_text).collect::<Vec<_>>(), cells);
    }
}
