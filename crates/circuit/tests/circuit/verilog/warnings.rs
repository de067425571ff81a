//! What cannot be made to match a simulator is warned of, or refused, at its line.

use oxtorus_testing::needs;

use super::{Files, check_all};

fn module(body: &str) -> Files {
    let header = "`define PORTS input clk, \\\n input [3:0] a, b, output reg [3:0] y";
    let source = format!("{header}\nmodule top(`PORTS); /* two\nlines */\n{body}\nendmodule");
    Files::new(&[("top.v", &source), ("t.hex", "1 2 3 4")])
}

#[needs(yosys)]
#[test]
fn doubts_of_ours_and_of_yosys_are_shown() {
    let cases = [
        ("assign t = a + 1; always @* y = t;", "top.v:5: Identifier `\\t' is implicitly declared"),
        ("always @* y = a[5:2];", "top.v:5: Range [5:2] select out of bounds"),
        ("initial y = 0; always @* y = 1;", "`y` is assigned in a block that reads no signal"),
        (
            "logic u; bit t; always @* begin t = a ? 1'bx : 1; y = !t; end",
            "`t` is given an x or a z",
        ),
        ("always @(a) y = a & b;", "top.v:5: `b` is not in this block's sensitivity list"),
        (
            "reg [3:0] t; always @* begin y = t; t = a; end",
            "`t` is read before this block assigns it",
        ),
        (
            "reg [3:0] t; always @(posedge clk) t = a; always @(posedge clk) y <= t;",
            "`t` is assigned with `=`",
        ),
        (
            "function [3:0] f(input [3:0] p); f = p ^ b; endfunction always @* y = f(a);",
            "`b` is no argument",
        ),
        ("reg [3:0] t; always @(a) begin t <= a; y <= t; end", "`t` is not in this block's"),
        ("always @(a[0] or a[1]) y = a[0] + a[2];", "`a` is not in this block's"),
        ("task t(input [3:0] p); y = p + b; endtask always @* t(a);", "`b` is no argument"),
        (
            "task t(output [3:0] o); reg [3:0] s; begin if (b) s = 0; s = s + a; o = s; end endtask
          always @(posedge clk) t(y);",
            "`s` may be read before this call assigns it",
        ),
        (
            "function f(input p, q); reg s; begin if (p) s = q; f = s; end endfunction always @* y = f(a, b);",
            "`s` may be read before this call assigns it",
        ),
        (
            "reg n = 0; function f(input p); begin n = !n; f = n; end endfunction
          always @(posedge clk) y <= a ? f(b) : 0;",
            "`n` is assigned by a function",
        ),
        (
            "wire q; part u(clk, a[0], q); always @(posedge clk) y <= q; endmodule
          module part(input c, d, output reg q); always @(posedge c) q = d;",
            "top.v:6: `q` is assigned with `=` at a clock's edge",
        ),
        (
            "reg t; wire w = !t; always @(posedge clk) t = a; always @(posedge clk) y <= w;",
            "`t` is assigned with `=` at a clock's edge",
        ),
        (
            "reg [2:1] i; always @* begin y = a; for (i = 0; i < 2; i = i + 1) y = y + i[1]; end",
            "`i` is a loop's counter",
        ),
        (
            "function f(input [1:0] p); casez (p) 2'b1?: f = 1; default: f = 0; endcase endfunction
          function g(input [1:0] q); g = !f(q); endfunction always @* y = a + g(2);",
            "`casez` is in a function that is called with constants",
        ),
        (
            "function f(input [0:1] p); f = p[0]; endfunction always @* y = a + f(2);",
            "`p` is in a function that is called with constants",
        ),
        ("wire #1 c = clk; always @(posedge c) y <= a;", "`c` is a clock that comes late"),
        (
            "reg c; always @* c <= clk; always @(posedge c) y <= a;",
            "`c` is a clock that comes late",
        ),
        ("always @* casez ({a, 1'bz}) 3: y = 1; default: y = 0; endcase", "a literal x or z"),
        ("always @* begin y = a; $sformat(y, \"%d\", b); end", "$sformat is ignored"),
        (
            "reg [3:0] m [0:3]; initial #1 $readmemh(\"t.hex\", m); always @* y = m[a];",
            "`#` is ignored",
        ),
        (
            "reg [3:0] m [0:3]; initial begin m[0] <= 0; $readmemh(\"t.hex\", m); end always @* y = m[a];",
            "`m` is assigned with `<=` before this call",
        ),
        (
            "reg [3:0] m [0:3]; initial m[0] = 0; if (1) initial $readmemh(\"t.hex\", m); always @* y = m[a];",
            "a simulator may run either first",
        ),
        ("time t; always @(posedge clk) begin t = $time; y <= t; end", "$time is always 0"),
        (
            "always @(posedge clk) begin y <= a; if (b) y = 0; end",
            "`y` is assigned with `<=` and then with `=`",
        ),
        (
            "reg [3:0] m [0:15]; always @(posedge clk) begin m[a + 1'b1] <= b; y <= m[b]; end",
            "`m` has an address that wraps",
        ),
        ("initial begin y = 1; #10 y = 2; end", "top.v:5: `#` is ignored"),
        ("always @(posedge clk) begin y <= a; if (b) $stop; end", "top.v:5: $stop is ignored"),
        ("`ifdef SYNTHESIS\nalways @* y = a;\n`endif", "top.v:5: SYNTHESIS is defined here"),
        (
            "always @* y = a; // synopsys translate_off\n`x y // synopsys translate_on",
            "translate_off is left out",
        ),
        (
            "reg [3:0] t; always @(posedge clk) begin t <= a / b; if (t) y <= 1; end",
            "can be given x",
        ),
        (
            "reg t; always @(posedge clk) begin t <= a[0]; y <= t === 1'bx; end",
            "no initial value is compared with x",
        ),
        (
            "wire q; part u(clk, a[0], , q); always @* y = q; endmodule
          module part(input c, s, d, output reg q); always @(posedge c) if (s) q <= d;",
            "net `u.d` is used but undriven, and reads as 0",
        ),
        ("reg [3:0] m [0:3]; always @* y = m[a];", "memory `m` is never written"),
        (
            "always @* y = a; endmodule module other(output z); assign z = 0;",
            "`other` is taken as the circuit, but `top`",
        ),
    ];
    check_all(cases, |(body, expected)| match module(body).load().map(|design| design.warnings) {
        Ok(warnings) if warnings.iter().any(|warning| warning.contains(expected)) => Ok(()),
        other => Err(format!("{body}: {other:?}")),
    });
}

#[needs(yosys)]
#[test]
fn faults_found_by_us_or_by_yosys_are_named() {
    let cases = [
        ("assign y = ;", "top.v:5: syntax error"),
        (
            "reg [(* init\n\n\n *) 3:0] i; always @* for (i = 0; i < 2; i = i + 1) y = i + i;",
            "top.v:5: syntax error",
        ),
        ("always @* y = a & typo;", "net `typo` is used but undriven; "),
        ("", "net `y[0]` is used but undriven"),
        (
            "wire w; assign w = a[0]; assign w = b[0]; always @* y = w;",
            "net `w` has multiple conflicting drivers",
        ),
        (
            "always @(posedge clk) y <= a; always @(posedge clk) y <= b;",
            "multiple conflicting drivers",
        ),
        ("wire w; always @(posedge clk) y <= w;", "net `w` is used but undriven"),
        (
            "wire q; part u(a[0], , q); always @* y = q; endmodule
          module part(input s, d, output q); assign q = s & d;",
            "net `u.d` is used but undriven",
        ),
        ("assign a = b; always @* y = a;", "is driven twice"),
        ("wire w = a[0] & ~(w | b[0]); always @* y = w;", "depends on itself"),
        ("missing m(a, y);", "give its file with --source"),
        ("reg p; always @(posedge a[0]) p <= !p; always @(posedge clk) y <= p;", "several clocks"),
        ("always @* y = `NOTHING;", "top.v:5: macro `NOTHING` is not defined"),
        ("`define F(p) p\nalways @* y = `F(a, b);", "top.v:6: macro `F` has too many arguments"),
        ("`define LOOP `LOOP\n`LOOP", "does one use itself?"),
        ("`include \"top.v\"", "does one use itself?"),
        ("`include \"none.vh\"", "top.v:5: there is no file `none.vh`"),
        ("`ifdef A", "top.v:5: this `ifdef has no `endif"),
        ("`endif", "top.v:5: this `endif has no `ifdef"),
        ("/* never", "top.v:5: this comment is never closed"),
        (
            "reg [3:0] m [0:3]; initial $readmemh(\"none.hex\", m);",
            "top.v:5: there is no file `none.hex`",
        ),
        (
            "reg [3:0] m [0:3]; initial $readmemh(\"top.v\", m);",
            "top.v:1: expected a word in base 16",
        ),
        ("reg c; always @* begin y = 0; {c, y[b]} = a; end", "top.v:5: `y` has a varying index in a list"),
        ("wor [1:0] v, w [0:1];", "top.v:5: `w` is an array of wired nets"),
        (
            "same u(y[0], a[0]); endmodule
          primitive same(y, a); output y; input a; table 0 : 0; 1 : 1; endtable endprimitive module unused;",
            "top.v:5: `same` is a user-defined primitive",
        ),
        ("always @* y = a; endmodule module other(output z);", "`other` is taken as the circuit"),
        ("endmodule module top(output y);", "module `top` is defined twice"),
    ];
    check_all(cases, |(body, expected)| match module(body).load().map(|design| design.warnings) {
        Err(error)
            if error.to_string().contains(expected) && !error.to_string().contains("synth`") =>
        {
            Ok(())
        }
        other => Err(format!("{body}: {other:?}")),
    });
}

#[needs(yosys)]
#[test]
fn a_select_on_the_name_of_a_module_is_left_for_yosys_to_refuse() {
    let source = "module m[a](input [1:0] a, output y); reg m [0:3]; assign y = m[a]; endmodule";
    let error = Files::of(source).load().unwrap_err().to_string();
    assert!(error.contains("top.v:1: syntax error"), "{error}");
}
