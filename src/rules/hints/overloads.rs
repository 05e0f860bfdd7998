use crate::edit::{Assumption, Expr};
use crate::finding::Fidelity::Exact;
use crate::rules::engine::{Report, Rewriter, Rule};

pub(super) const RULE: Rule = Rule {
    name: "ambiguous-call",
    explanation: "\
Casts the arguments of a built-in function where Xilinx's OpenCL compiler cannot choose an overload.

The widest argument decides, and a function of real numbers takes integers as `float`.

```c
// Intel
float scale = pow(2, n);

// Xilinx
float scale = pow((float)2, (float)n);
```",
    apply,
};

fn apply(rw: &mut Rewriter) {
    let design = rw.design;
    for call in design.exprs.ids() {
        let (arguments, mut editor) = (design.ambiguous_arguments(call), rw.editor());
        let Some(&first) = arguments.first() else { continue };
        let ty = design.types.name(design[first].ty);
        // A cast in a macro would also reach its uses in other branches, which may have other types.
        editor.expand(design[call].tokens.last);
        for argument in arguments {
            let [open, close] = Expr::brackets_for_prefix(design, argument);
            editor.wrap(design[argument].outer_tokens(), format!("({ty}){open}"), close);
        }
        design[call]
            .kind
            .operands()
            .for_each(|it| editor.assume(Assumption::TypeOf(design.written_expr(it))));
        let name = design.unit.text(design[call].tokens.first);
        let message =
            format!("this call of `{name}` is ambiguous on Xilinx, so its arguments are cast to `{ty}`");
        rw.commit(Report::new(rw.locate(design[call].tokens.first), Exact, message), editor);
    }
}
