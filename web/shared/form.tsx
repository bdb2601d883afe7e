import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "./api.ts";
import { sentence } from "./format.ts";
import { Notice } from "./parts.tsx";

export type Values = Record<string, string>;

/** Runs one job at a time, and keeps why the last one failed. */
export function useAction() {
  const [state, setState] = useState({ busy: false, error: "" });
  async function run(job: () => unknown) {
    if (state.busy) return;
    setState({ busy: true, error: "" });
    try {
      await job();
      setState({ busy: false, error: "" });
    } catch (error) {
      setState({ busy: false, error: messageOf(error) });
    }
  }
  return { ...state, run };
}

interface FormProps {
  action: string;
  onSubmit: (values: Values, data: FormData) => unknown;
  onCancel?: () => void;
  danger?: boolean;
  problem?: string;
  children?: ComponentChildren;
}

export function Form({ action, onSubmit, onCancel, danger, problem, children }: FormProps) {
  const { busy, error, run } = useAction();
  function submit(event: SubmitEvent) {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    const values = Object.fromEntries([...data].map(([name, value]) => [name, `${value}`.trim()]));
    run(() => onSubmit(values, data));
  }
  return (
    <form onSubmit={submit}>
      <div class="fields">{children}</div>
      {(error || problem) && <Notice tone="bad">{error || problem}</Notice>}
      <div class="actions">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button type="submit" class={danger ? "danger" : "primary"} aria-busy={busy}>
          {action}
        </button>
      </div>
    </form>
  );
}

interface Labelled {
  label: string;
  hint?: string;
  wide?: boolean;
}

function Labelling(props: Labelled & { control: (ids: object) => ComponentChildren }) {
  const id = useId();
  return (
    <div class={props.wide ? "field wide" : "field"}>
      <label for={id}>{props.label}</label>
      {props.control({ id, "aria-describedby": props.hint && `${id}-hint` })}
      {props.hint && <small id={`${id}-hint`}>{props.hint}</small>}
    </div>
  );
}

export function Field({ label, hint, wide, ...input }: Labelled & InputHTMLAttributes) {
  const control = (ids: object) => <input autocomplete="off" {...ids} {...input} />;
  return <Labelling {...{ label, hint, wide, control }} />;
}

/** A value, or a value and its label. */
export type Option = string | readonly [string, string];
export const optionParts = (option: Option) =>
  typeof option === "string" ? ([option, sentence(option)] as const) : option;

interface SelectProps extends Labelled {
  name?: string;
  options: readonly Option[];
  initial?: string;
  onChange?: (value: string) => void;
}

export function Select({ name, options, initial, onChange, ...labelled }: SelectProps) {
  const [value, setValue] = useState(initial ?? optionParts(options[0])[0]);
  function change({ currentTarget }: { currentTarget: HTMLSelectElement }) {
    setValue(currentTarget.value);
    onChange?.(currentTarget.value);
  }
  const control = (ids: object) => (
    <select name={name} value={value} onChange={change} {...ids}>
      {options.map(optionParts).map(([choice, text]) => (
        <option key={choice} value={choice}>
          {text}
        </option>
      ))}
    </select>
  );
  return <Labelling {...labelled} control={control} />;
}

export function Check({
  label,
  name,
  checked,
}: {
  label: string;
  name: string;
  checked?: boolean;
}) {
  return (
    <label class="check wide">
      <input type="checkbox" name={name} defaultChecked={checked} /> {label}
    </label>
  );
}

/** The items of a list that was typed with commas. */
export const listOf = (text = "") =>
  text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);

interface DialogProps {
  title: string;
  onClose: () => void;
  children: ComponentChildren;
}

/** The browser traps the focus, closes it on Escape and gives the focus back. */
export function Dialog({ title, onClose, children }: DialogProps) {
  const id = useId();
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = element.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog ref={element} aria-labelledby={id} onCancel={onClose}>
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}

interface FormButtonProps extends Omit<FormProps, "onCancel"> {
  label: string;
  title: string;
  look?: string;
}

/** A button that opens a form in a dialog, which closes once the form has succeeded. */
export function FormButton({ label, title, look, onSubmit, ...form }: FormButtonProps) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  async function submit(values: Values, data: FormData) {
    await onSubmit(values, data);
    close();
  }
  return (
    <>
      <button type="button" class={look} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <Dialog title={title} onClose={close}>
          <Form {...form} onSubmit={submit} onCancel={close} />
        </Dialog>
      )}
    </>
  );
}

/** A button whose job may take a while, or fail. */
export function ActionButton({ label, job }: { label: string; job: () => unknown }) {
  const { busy, error, run } = useAction();
  return (
    <>
      {error && (
        <span role="alert" class="bad small">
          {error}
        </span>
      )}
      <button type="button" aria-busy={busy} onClick={() => run(job)}>
        {label}
      </button>
    </>
  );
}

interface ToggleProps {
  label: string;
  options: readonly Option[];
  value: string;
  onChange: (value: string) => void;
}

export function Toggle({ label, options, value, onChange }: ToggleProps) {
  return (
    <fieldset class="toggle" aria-label={label}>
      {options.map(optionParts).map(([choice, text]) => (
        <button
          key={choice}
          type="button"
          aria-pressed={choice === value}
          onClick={() => onChange(choice)}
        >
          {text}
        </button>
      ))}
    </fieldset>
  );
}
